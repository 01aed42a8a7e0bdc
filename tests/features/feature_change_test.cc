#include "lib/features/feature_change.h"

#include "lib/flow/feature_sets.h"
#include "tests/runtime/daemon_script.h"

namespace driftgate {
namespace {

using enum FeatureOrigin;

v1::FeatureSchema SetNamed(std::string_view name) { return FindFeatureSet(name).value()->Schema(); }

v1::FeatureSchema TableOf(std::initializer_list<const char*> numbers) {
  v1::FeatureSchema schema;
  schema.set_feature_set("table");
  for (const char* name : numbers) schema.add_numbers(name);
  return schema;
}

FlowRecord WebFlow(int second) {
  const Time start = Time(std::chrono::seconds(1'700'000'000 + second));
  return {.src_ip = *IpAddress::Parse("10.0.0.1"),
          .dest_ip = *IpAddress::Parse("10.0.0.2"),
          .src_port = 4000,
          .dest_port = 80,
          .proto = kTcp,
          .start = start,
          .end = start + std::chrono::seconds(1),
          .packets_fwd = 3,
          .packets_bwd = 2,
          .bytes_fwd = 300,
          .bytes_bwd = 900};
}

// Every feature of a flow has the one value.
FlowBatch BatchOf(const v1::FeatureSchema& schema,
                  const std::vector<std::pair<FlowRecord, double>>& flows) {
  FlowBatch batch(schema);
  for (const auto& [record, value] : flows) {
    const size_t row = batch.Add();
    batch.record(row) = record;
    std::ranges::fill(batch.numbers(row), value);
  }
  return batch;
}

KeptFlow Kept(const v1::FeatureSchema& schema, const FlowRecord& record, double value) {
  KeptFlow kept;
  BatchOf(schema, {{record, value}}).ToProto(0, *kept.scored.mutable_flow());
  AddCommunityId(*kept.scored.mutable_flow());
  return kept;
}

FlowConverter::Converted ConvertOne(const v1::FeatureSchema& from, const v1::FeatureSchema& to,
                                    KeptFlow flow,
                                    const std::vector<std::pair<FlowRecord, double>>& input = {}) {
  FlowConverter converter(from, to, {std::move(flow)});
  converter.Offer(BatchOf(to, input));
  return std::move(converter).Finish().front();
}

TEST(FlowConverter, AFlowThatCannotBeConvertedHasNoFeaturesAndGetsItsOwnBackLater) {
  const v1::FeatureSchema packets = SetNamed("packets.v1");
  const v1::FeatureSchema hosts = SetNamed("counters.v1+hosts");
  const auto lost = ConvertOne(packets, hosts, Kept(packets, WebFlow(0), 7));
  EXPECT_EQ(lost.origin, kNowhere);
  EXPECT_FALSE(lost.flow.has_features());
  EXPECT_EQ(lost.flow.scored.flow().bytes_bwd(), 900);

  const auto back = ConvertOne(hosts, packets, lost.flow);
  EXPECT_EQ(back.origin, kStored);
  EXPECT_THAT(back.flow.scored.flow().numbers(),
              testing::AllOf(testing::SizeIs(26), testing::Each(7)));
}

TEST(FlowConverter, CountersAreRecomputedOnlyFromAWholeRecord) {
  // A column is not the feature that it is named like.
  const v1::FeatureSchema table = TableOf({"log_duration_ms"});
  const v1::FeatureSchema counters = SetNamed("counters.v1");
  FlowRecord record = WebFlow(0);
  const auto converted = ConvertOne(table, counters, Kept(table, record, 7));
  ASSERT_EQ(converted.origin, kRecord);
  EXPECT_DOUBLE_EQ(converted.flow.scored.flow().numbers(0), std::log1p(1000));
  record.bytes_bwd.reset();
  EXPECT_EQ(ConvertOne(table, counters, Kept(table, record, 7)).origin, kNowhere);
}

TEST(FlowConverter, TheSameTupleWithTheNearestStartIsJoined) {
  const v1::FeatureSchema counters = SetNamed("counters.v1");
  const v1::FeatureSchema packets = SetNamed("packets.v1");
  const KeptFlow kept = Kept(counters, WebFlow(0), 7);
  FlowRecord other = WebFlow(0);
  other.src_port = 4001;
  const auto joined = ConvertOne(
      counters, packets, kept, {{WebFlow(-20), 1}, {WebFlow(1), 2}, {other, 3}, {WebFlow(30), 4}});
  EXPECT_EQ(joined.origin, kInput);
  EXPECT_THAT(joined.flow.scored.flow().numbers(),
              testing::AllOf(testing::SizeIs(26), testing::Each(2)));
  EXPECT_EQ(ConvertOne(counters, packets, kept, {{WebFlow(61), 1}, {other, 3}}).origin, kNowhere);
}

TEST(FlowConverter, ASourceIdJoinsOnlyOneRowThatAgrees) {
  const FlowRecord record{.source_id = "12"};
  const v1::FeatureSchema from = TableOf({"a"});
  const auto origin = [&](const v1::FeatureSchema& to,
                          const std::vector<std::pair<FlowRecord, double>>& input) {
    return ConvertOne(from, to, Kept(from, record, 7), input).origin;
  };
  EXPECT_EQ(origin(TableOf({"A", "b"}), {{record, 1}, {record, 7}}), kInput);
  EXPECT_EQ(origin(TableOf({"A", "b"}), {{record, 1}}), kNowhere);
  EXPECT_EQ(origin(TableOf({"b"}), {{record, 1}}), kInput);
  EXPECT_EQ(origin(TableOf({"b"}), {{record, 1}, {record, 2}}), kNowhere);
}

TEST(RowConverter, ARowWithoutARecordIsRecognisedByWhatBothSetsHave) {
  const auto row = [](std::initializer_list<double> numbers) {
    internal::EvidenceRow made;
    made.mutable_numbers()->Add(numbers.begin(), numbers.end());
    return made;
  };
  RowConverter converter(TableOf({"a", "b"}), TableOf({"c", "a"}));
  for (const double a : {1, 2, 3}) converter.Expect(row({a, 0}));
  for (const auto& offered : {row({10, 1}), row({20, 2}), row({21, 2})}) converter.Offer(offered);
  EXPECT_THAT(converter.Convert(row({1, 0})).value_or(row({})).numbers(), ElementsAre(10, 1));
  EXPECT_FALSE(converter.Convert(row({2, 0})));
  EXPECT_FALSE(converter.Convert(row({3, 0})));
}

class FeatureChangeTest : public DaemonScript {
 protected:
  void SetUp() override {
    Start("auto");
    Do(Freeze{actor_, true});
    Windows(3, Regime::kOld);
    Label(std::span(daemon_.flow_ids).first(40));
  }

  absl::StatusOr<FeatureChange> Plan(const v1::FeatureSchema& to) {
    return daemon_.Read([&](const Tables& tables) {
      return PlanFeatureChange(daemon_.options, daemon_.controller(), to, nullptr, tables);
    });
  }

  absl::Status Commit(const FeatureChange& change) {
    RETURN_IF_ERROR(CommitFeatureChange(change, actor_, daemon_.runtime(), daemon_.now).status());
    daemon_.Restart();
    return invariants_.Check();
  }

  Evidence Trainable() {
    return daemon_.Read([](const Tables& t) { return t.labels.Latest(1000); });
  }
};

TEST_F(FeatureChangeTest, TheGateJudgesOnFlowsThatNeitherModelTrainedOn) {
  const ModelPtr before = daemon_.controller().incumbent().model;
  const FeatureChange change = Plan(NarrowSchema()).value();
  EXPECT_EQ(change.decision.ruling(), v1::RULING_COMMIT);
  const internal::ModelBundle& after = change.challenger->bundle();
  EXPECT_EQ(change.decision.benign() + change.decision.attack(), after.validation_size());
  EXPECT_GT(after.validation_size(), before->bundle().validation_size());
  std::set<double> trained_on;
  for (const internal::ModelBundle* bundle : {&before->bundle(), &after}) {
    for (const internal::EvidenceRow& row : bundle->training()) trained_on.insert(row.numbers(0));
  }
  for (const internal::EvidenceRow& row : after.validation())
    EXPECT_FALSE(trained_on.contains(row.numbers(0)));
}

TEST_F(FeatureChangeTest, FeaturesThatHideTheAttackAreRejectedAndForcingThemIsRecorded) {
  const FeatureChange change = Plan(TableOf({"b", "c"})).value();
  EXPECT_EQ(change.decision.ruling(), v1::RULING_REJECT);
  ASSERT_OK(Commit(change));
  const v1::Proposal forced = Stored(daemon_.state().last_proposal_id());
  EXPECT_EQ(forced.trigger(), v1::TRIGGER_FEATURES);
  EXPECT_EQ(forced.decision().ruling(), v1::RULING_REJECT);
  EXPECT_THAT(forced.outcome(), HasSubstr("operator overruled the gate"));
}

TEST_F(FeatureChangeTest, FeaturesThatNoFlowHasCannotBeTrainedOn) {
  EXPECT_THAT(Plan(TableOf({"a", "z"})), FailsWith("too little"));
  EXPECT_THAT(Plan(TestSchema()), FailsWith("already"));
}

TEST_F(FeatureChangeTest, AFailedWriteLeavesTheOldFeatures) {
  const FeatureChange change = Plan(NarrowSchema()).value();
  daemon_.disk_fails = true;
  EXPECT_THAT(Commit(change), FailsWith("the state store failed"));
  daemon_.disk_fails = false;
  EXPECT_EQ(incumbent(), 1);
  EXPECT_EQ(Trainable().front().numbers_size(), 3);
}

TEST_F(FeatureChangeTest, ItEndsWhatWasUnderWayAndTheWayBackRecoversEveryValue) {
  const Evidence before = Trainable();
  Do(Freeze{actor_, false});
  Do(Retrain{actor_});
  ASSERT_FALSE(daemon_.Pending().empty());
  ASSERT_OK(daemon_.Relabel([&](Tables& tables) {
    v1::Alert alert;
    tables.alerts.Add(alert, daemon_.now);
    return absl::OkStatus();
  }));
  ASSERT_OK(Commit(Plan(NarrowSchema()).value()));
  EXPECT_THAT(daemon_.Read([](const Tables& t) { return t.alerts.List(INT64_MAX, 1); }), IsEmpty());
  EXPECT_EQ(Stored(1).state(), v1::PROPOSAL_STATE_REJECTED);
  EXPECT_THAT(daemon_.Pending(), IsEmpty());
  EXPECT_THAT(daemon_.deployed().shadows, IsEmpty());
  EXPECT_THAT(daemon_.Dispatch(Promote{actor_, daemon_.Load(1)}),
              FailsWith("model 1 takes 'table' (4"));
  EXPECT_THAT(daemon_.Dispatch(Rollback{actor_, daemon_.Load(1)}), FailsWith("features change"));

  Windows(1, Regime::kOld);
  Label(std::span(daemon_.flow_ids).last(4));
  const FeatureChange back = Plan(TestSchema()).value();
  EXPECT_EQ(back.Labelled(kNowhere), 4);
  EXPECT_EQ(back.rows_converted, back.rows);
  ASSERT_OK(Commit(back));
  EXPECT_TRUE(std::ranges::equal(Trainable(), before, [](const auto& a, const auto& b) {
    return a.SerializeAsString() == b.SerializeAsString();
  }));
  EXPECT_EQ(daemon_.Read([](const Tables& t) { return t.labels.CountLabelled(); }), 44);
  Do(Promote{actor_, daemon_.Load(1)});
}

}  // namespace
}  // namespace driftgate
