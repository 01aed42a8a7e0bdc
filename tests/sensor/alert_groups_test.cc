#include "lib/sensor/alert_groups.h"

#include "lib/sensor/explanation.h"
#include "tests/support/flows.h"
#include "tests/support/testing.h"

namespace driftgate {
namespace {

using std::chrono::seconds;

// Alerts if `b` is at least 1 or the service is ssh, and is no surer for both.
ModelPtr EitherSignModel(bool with_training_rows = true) {
  internal::ModelBundle bundle;
  *bundle.mutable_schema() = TestSchema();
  internal::Member& member = *bundle.add_members();
  member.set_weight(1);
  member.mutable_preprocessing()->add_vocabularies()->add_hashes(CategoryOf("ssh"));
  internal::Tree& tree = *member.mutable_trees()->add_trees();
  for (const auto& [input, value, left, right] : {std::tuple(1, 1.F, 1, 2),
                                                  {3, .5F, 3, 4},
                                                  {0, 3.F, 0, 0},
                                                  {0, -1.F, 0, 0},
                                                  {0, 3.F, 0, 0}}) {
    tree.add_inputs(input);
    tree.add_values(value);
    tree.add_left(left);
    tree.add_right(right);
  }
  Random random(1, "benign");
  Evidence benign = MakeEvidence(Regime::kOld, 64, random, false, 0);
  for (internal::EvidenceRow& row : benign) row.set_numbers(1, 0);
  if (with_training_rows) bundle.mutable_training()->Add(benign.begin(), benign.end());
  internal::Baseline& baseline = *bundle.mutable_baseline();
  *baseline.mutable_projection() = FitPreprocessing(benign, 1);
  for (internal::FloatMatrix* rows :
       {baseline.mutable_reference(), baseline.mutable_calibration()}) {
    rows->set_columns(1);
    rows->add_values(0);
  }
  for (int i = 0; i < 4; ++i) baseline.add_profiles();
  return Model::FromBundle(bundle).value();
}

TEST(ExplanationTest, NamesBothOfTwoFeaturesThatStandInForEachOther) {
  v1::Flow flow;
  for (const double value : {9, 2, 9}) flow.add_numbers(value);
  flow.add_texts("ssh");
  for (const bool with_training_rows : {true, false}) {
    Json features;
    for (const auto& feature : Explain(*EitherSignModel(with_training_rows), flow))
      features.push_back(ToJson(feature));
    EXPECT_EQ(features, Json::parse(R"([{"name": "b", "number": 2, "weight": 2},
                                        {"name": "service", "text": "ssh", "weight": 2}])"));
  }
}

class AlertGroupsTest : public testing::Test {
 protected:
  static IpAddress Host(uint32_t number) {
    return IpAddress(std::bit_cast<std::array<uint8_t, 4>>(number));
  }

  void Alert(IpAddress src, IpAddress dest, std::optional<Time> end = {}, double score = 1) {
    FlowBatch batch(TestSchema());
    FlowRecord& flow = batch.record(batch.Add());
    std::ranges::fill(batch.numbers(0), 2);
    batch.SetText(0, 0, "dns");
    flow.src_ip = src;
    flow.dest_ip = dest;
    flow.end = end;
    groups_.Add(batch, {.version = 1, .scores = {score}}, model_, {"run", ++flows_}, now_);
  }

  std::vector<int64_t> Counts(bool all = false) {
    std::vector<int64_t> counts;
    for (const v1::Alert& alert : AlertGroups::Explained(groups_.Take(now_, all)))
      counts.push_back(alert.flows());
    return counts;
  }

  const ModelPtr model_ = EitherSignModel();
  AlertGroups groups_;
  int64_t flows_ = 0;
  Time now_{std::chrono::days(20'000)};
};

TEST_F(AlertGroupsTest, AGroupIsDueAfterItsSpanAndShowsItsHighestFlow) {
  for (const int score : {1, 3, 2, -1}) Alert(Host(1), Host(10 + score), {}, score);
  now_ += seconds(29);
  EXPECT_THAT(Counts(), IsEmpty());
  now_ += seconds(1);
  const std::vector<v1::Alert> alerts = AlertGroups::Explained(groups_.Take(now_));
  ASSERT_EQ(alerts.size(), 1);
  EXPECT_EQ(alerts[0].flows(), 3);
  EXPECT_EQ(alerts[0].dest_hosts(), 3);
  EXPECT_EQ(alerts[0].verdict().flow_id(), "run-2");
}

TEST_F(AlertGroupsTest, AReplayIsGroupedByItsOwnTimes) {
  for (const int second : {0, 10, 5, 40, 41, 100}) Alert(Host(1), {}, Time(seconds(second)));
  EXPECT_THAT(Counts(), ElementsAre(3, 2));
  EXPECT_THAT(Counts(/*all=*/true), ElementsAre(1));
}

TEST_F(AlertGroupsTest, LeavesFlowsWithAddressesAndATimeToIncidents) {
  Alert(Host(1), Host(2), now_);
  EXPECT_THAT(Counts(/*all=*/true), IsEmpty());
}

TEST_F(AlertGroupsTest, AFloodFromForgedSourcesIsBoundedAndCountedInFull) {
  for (uint32_t i = 0; i < 20'000; ++i) Alert(Host(i), Host(i < 10'000 ? 1 : i));
  std::map<v1::Grouping, std::pair<int, int64_t>> found;
  for (const v1::Alert& alert : AlertGroups::Explained(groups_.Take(now_, /*all=*/true))) {
    ++found[alert.grouping()].first;
    found[alert.grouping()].second += alert.flows();
  }
  EXPECT_THAT(found, ElementsAre(Pair(v1::GROUPING_SOURCE, Pair(4096, 4096)),
                                 Pair(v1::GROUPING_DESTINATION, Pair(1024, 10'000 - 4096 + 1023)),
                                 Pair(v1::GROUPING_TIME, Pair(1, 10'000 - 1023))));
}

TEST_F(AlertGroupsTest, ASuppressionExpires) {
  v1::Suppression suppression;
  suppression.set_src(Host(1).ToString());
  *suppression.mutable_expire_time() = ToProto(now_ + seconds(10));
  groups_.SetSuppressions({Suppression::FromProto(suppression).value()});
  Alert(Host(1), Host(2));
  Alert(IpAddress(), IpAddress());
  EXPECT_THAT(Counts(/*all=*/true), ElementsAre(1));
  now_ += seconds(10);
  Alert(Host(1), Host(2));
  EXPECT_THAT(Counts(/*all=*/true), ElementsAre(1));
  EXPECT_EQ(groups_.suppressed_flows(), 1);
}

}  // namespace
}  // namespace driftgate
