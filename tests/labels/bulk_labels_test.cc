#include "lib/labels/bulk_labels.h"

#include "lib/labels/import.h"
#include "lib/labels/lookup.h"
#include "tests/support/site.h"

namespace driftgate {
namespace {

class BulkLabelsTest : public SiteTest {
 protected:
  static v1::LabelRule Attacker() {
    v1::LabelRule rule;
    rule.set_label(v1::LABEL_ATTACK);
    rule.add_src("10.6.6.0/24");
    return rule;
  }

  absl::StatusOr<v1::LabelRule> Create(const v1::LabelRule& rule) {
    v1::LabelRule created;
    RETURN_IF_ERROR(Relabel([&](Tables& tables) -> absl::Status {
      ASSIGN_OR_RETURN(const RuleMatches matches, MatchRule(rule, tables));
      ASSIGN_OR_RETURN(created, CreateRule(rule, matches, tables, now_));
      return absl::OkStatus();
    }));
    return created;
  }

  int64_t FlowsOfRule(int64_t id) {
    return With([&](Tables& t) { return t.rules.Get(id).value().flows(); });
  }

  std::vector<v1::FlowEntry> Find(const v1::FindFlowsRequest& request, size_t page_size = 100) {
    std::vector<v1::FlowEntry> flows;
    for (std::optional<SearchCursor> next = SearchCursor{}; next;) {
      const SearchPage page =
          With([&](Tables& t) { return SearchFlows(request, *next, page_size, t).value(); });
      flows.insert(flows.end(), page.flows.begin(), page.flows.end());
      next = page.next;
    }
    return flows;
  }
};

TEST_F(BulkLabelsTest, ARuleIsCappedTrainsAndAnswersNoProbe) {
  Start();
  Windows(4, Regime::kNew, 0.5, /*answered=*/false);
  EXPECT_EQ(Create(Attacker()).value().flows(), kFlowsPerRule);
  now_ += std::chrono::days(1);
  Windows(2, Regime::kNew, 0.5, /*answered=*/false);
  EXPECT_EQ(FlowsOfRule(1), kFlowsPerRule + 2 * 16);
  const v1::Proposal waiting = ProposalWithId(1);
  EXPECT_GT(waiting.probe_labels().requested(), 0);
  EXPECT_EQ(waiting.probe_labels().answered(), 0);
  AnswerAll();
  EXPECT_GT(Recall(Regime::kNew), 0.9);
}

TEST_F(BulkLabelsTest, ARetractedRuleNamesItsModelsAndLeavesTheNextTrainingSet) {
  Start();
  Windows(2, Regime::kNew, 0.5, /*answered=*/false);
  ASSERT_OK(Create(Attacker()));
  Dispatch(Promote{});
  v1::Retraction retraction;
  ASSERT_OK(Relabel([&](Tables& tables) {
    retraction = RetractRule(1, "analyst", tables, now_).value();
    return absl::OkStatus();
  }));
  EXPECT_EQ(retraction.labels(), kFlowsPerRule);
  EXPECT_THAT(retraction.model_versions(), ElementsAre(2));
  const ModelPtr next = With([](Tables& t) { return t.registry.LoadModel(3).value().model; });
  EXPECT_EQ(std::ranges::count(next->bundle().training(), 1, &internal::EvidenceRow::rule_id), 0);
  Windows(1, Regime::kNew, 0.5, /*answered=*/false);
  EXPECT_EQ(FlowsOfRule(1), 0);
}

TEST_F(BulkLabelsTest, AChallengerOfRetractedLabelsIsDropped) {
  Start();
  Windows(2, Regime::kNew, 0.5, /*answered=*/false);
  ASSERT_OK(Create(Attacker()));
  ASSERT_EQ(ProposalWithId(1).state(), v1::PROPOSAL_STATE_PROBING);
  ASSERT_OK(Relabel([&](Tables& t) { return RetractRule(1, "analyst", t, now_).status(); }));
  EXPECT_THAT(ProposalWithId(1).outcome(), HasSubstr("retracted"));
}

TEST_F(BulkLabelsTest, ARuleLabelsTheWindowsThatClosedDuringItsSearch) {
  Start();
  const RuleMatches none = With([](Tables& t) { return MatchRule(Attacker(), t).value(); });
  Windows(1, Regime::kOld, 0.5, /*answered=*/false);
  EXPECT_EQ(With([&](Tables& t) { return CreateRule(Attacker(), none, t, now_)->flows(); }), 16);
}

TEST_F(BulkLabelsTest, PruningARulesLabelsSparesThoseThatAPersonCorrected) {
  Start();
  Windows(2, Regime::kOld, 0.5, /*answered=*/false);
  With([&](Tables& t) {
    const int64_t id = CreateRule(Attacker(), MatchRule(Attacker(), t).value(), t, now_)->id();
    std::vector<std::string> flow_ids = t.labels.LabelledBy(id);
    const auto was_requested = std::bind_front(&RequestTable::WasRequested, &t.requests);
    const int64_t requested = std::erase_if(flow_ids, was_requested);
    t.labels.Add(flow_ids[0], v1::LABEL_BENIGN, {v1::LABEL_SOURCE_ANALYST, "ana", now_});
    t.labels.PruneRuleLabels(id, 0);
    EXPECT_TRUE(t.labels.IsKept(flow_ids[0]));
    EXPECT_FALSE(t.labels.IsKept(flow_ids[1]));
    EXPECT_EQ(t.labels.CountLabelled(), requested + 1);
    EXPECT_EQ(std::ssize(t.labels.List(0, 1000)), requested + 1);
    return true;
  });
}

TEST_F(BulkLabelsTest, ALongImportIsSampledThroughout) {
  const FlowBatch history = MakeFlows(Regime::kOld, 1000, random_, 1);
  v1::ImportLabelsRequest request;
  *request.mutable_schema() = TestSchema();
  for (size_t row = 0; row < history.size(); ++row) {
    history.ToProto(row, *request.add_flows());
    *request.mutable_flows(static_cast<int>(row))->mutable_start() =
        ToProto(Time(std::chrono::seconds(row)));
  }
  const Evidence rows = With([&](Tables& t) {
    EXPECT_OK(ImportLabelledFlows(request, TestSchema(), t, now_));
    return t.labels.Latest(100);
  });
  EXPECT_LE(rows.size(), 75);
  EXPECT_GT(std::ranges::count_if(rows, [](const auto& row) { return row.time().seconds() < 500; }),
            15);
}

TEST_F(BulkLabelsTest, ARuleKeepsToItsTimeRangeAndNeedsACondition) {
  Start();
  Windows(3, Regime::kOld, 0, /*answered=*/false);
  v1::LabelRule rule;
  rule.set_label(v1::LABEL_BENIGN);
  EXPECT_THAT(Create(rule), FailsWith("would label every flow"));
  *rule.mutable_from() = ToProto(now_ - std::chrono::minutes(1));
  *rule.mutable_until() = ToProto(now_);
  EXPECT_EQ(Create(rule).value().flows(), kFlowsPerRule);
  EXPECT_EQ(Create(rule).value().id(), 1);
  for (const v1::FlowEntry& entry : Find({})) {
    if (entry.label() == v1::LABEL_UNSPECIFIED) continue;
    EXPECT_EQ(FromProto(entry.flow().start()), FromProto(rule.from()));
  }
}

TEST_F(BulkLabelsTest, OnlyAnAllowedSignatureAtTheFlowsTimeLabelsIt) {
  Start();
  Windows(1, Regime::kOld, 1, /*answered=*/false);
  v1::LabelRule rule;
  rule.set_label(v1::LABEL_ATTACK);
  rule.add_signature_ids(2001219);
  ASSERT_OK(Create(rule));
  const std::vector<v1::FlowEntry> flows = Find({});
  v1::SubmitSignatureHitsRequest request;
  for (const auto& [signature, delay] : {std::pair(2001219, 5), {2001219, 3600}, {7, 5}}) {
    v1::SignatureHit& hit = *request.add_hits();
    hit.set_community_id(flows[request.hits_size()].flow().community_id());
    *hit.mutable_time() = ToProto(now_ + std::chrono::seconds(delay));
    hit.set_signature_id(signature);
  }
  const auto response =
      With([&](Tables& t) { return JoinSignatureHits(request, t, now_).value(); });
  EXPECT_EQ(response.accepted(), 2);
  EXPECT_EQ(response.labelled(), 1);
  EXPECT_EQ(Find({})[1].label_source(), v1::LABEL_SOURCE_SIGNATURE);
}

TEST_F(BulkLabelsTest, HistoryThatIsImportedTwiceCountsOnceAndTrains) {
  Start();
  const FlowBatch history = MakeFlows(Regime::kNew, 100, random_);
  v1::ImportLabelsRequest request;
  *request.mutable_schema() = TestSchema();
  for (size_t row = 0; row < history.size(); ++row) history.ToProto(row, *request.add_flows());
  for (int time = 0; time < 2; ++time)
    ASSERT_OK(Relabel(
        [&](Tables& t) { return ImportLabelledFlows(request, TestSchema(), t, now_).status(); }));
  EXPECT_EQ(With([](Tables& t) { return t.labels.CountLabelled(); }), 100);
  Windows(1, Regime::kNew, 0.2);
  EXPECT_GT(Recall(Regime::kNew), 0.9);
}

TEST_F(BulkLabelsTest, ASearchGivesEachMatchOnceFromTheLatestWhateverThePageSize) {
  Start();
  Windows(35, Regime::kOld, 0.02, /*answered=*/false);
  v1::FindFlowsRequest request;
  request.set_host("10.6.6.6");
  request.set_port(80);
  std::vector<int64_t> numbers;
  for (const v1::FlowEntry& entry : Find(request, 50))
    numbers.push_back(FlowId::Parse(entry.verdict().flow_id())->number);
  EXPECT_EQ(
      std::ssize(numbers),
      std::ranges::count(truth_, v1::LABEL_ATTACK, [](const auto& entry) { return entry.second; }));
  EXPECT_EQ(std::ranges::adjacent_find(numbers, std::less_equal()), numbers.end());

  for (const std::string& id :
       {std::string("uid9"), std::string("site-9"), Find({}).rbegin()[8].flow().community_id()}) {
    request.Clear();
    request.set_id(id);
    ASSERT_EQ(Find(request).size(), 1) << id;
    EXPECT_EQ(Find(request).front().verdict().flow_id(), "site-9");
  }
}

}  // namespace
}  // namespace driftgate
