#include <numbers>
#include <set>

#include "lib/labels/label_status.h"
#include "tests/support/site.h"

namespace driftgate {
namespace {

using AutoTest = SiteTest;

ModelPtr TrainOnFlippedLabels(double share) {
  Random random(1, "flips");
  FlowBatch flows = MakeFlows(Regime::kOld, 1000, random);
  for (size_t row = 0; row < flows.size(); ++row) {
    v1::Label& label = flows.record(row).label;
    if (random.Unit() < share)
      label = label == v1::LABEL_ATTACK ? v1::LABEL_BENIGN : v1::LABEL_ATTACK;
  }
  EvidenceCollector collector(100, 128, 1);
  collector.Add(flows);
  return TrainFirstModel(TestSchema(), std::move(collector).Finish(), {"trees"}, 1).value();
}

TEST_F(AutoTest, LearnsANewAttackAtOnePercentWithoutAnAlarm) {
  options_.monitor.alarms = 1000;
  Start();
  ASSERT_LT(Recall(Regime::kNew), 0.1);
  Windows(30, Regime::kNew, 0.01);
  EXPECT_EQ(ProposalWithId(1).trigger(), v1::TRIGGER_LABELS);
  EXPECT_GT(Recall(Regime::kNew), 0.8);
  EXPECT_GT(Recall(Regime::kOld), 0.9);
}

TEST_F(AutoTest, AChallengerOfFlippedLabelsIsVetoedOnSight) {
  Start();
  Dispatch(Import{.model = TrainOnFlippedLabels(0.4)});
  EXPECT_EQ(ProposalWithId(1).state(), v1::PROPOSAL_STATE_REJECTED);
  EXPECT_THAT(ProposalWithId(1).outcome(), HasSubstr("past attacks"));
}

TEST_F(AutoTest, WithoutVetoesTheProbeRejectsIt) {
  options_.gate.recall_loss = options_.gate.false_alert_budget = 1;
  Start();
  Dispatch(Import{.model = TrainOnFlippedLabels(0.4)});
  Windows(8, Regime::kOld, 0.01);
  EXPECT_EQ(ProposalWithId(1).state(), v1::PROPOSAL_STATE_REJECTED);
  EXPECT_FALSE(ProposalWithId(1).decision().vetoed());
}

TEST_F(AutoTest, ForcedInItIsRolledBackAcrossARestart) {
  Start();
  Dispatch(Import{.model = TrainOnFlippedLabels(0.4)});
  Dispatch(Promote{.model = With([](Tables& t) { return t.registry.LoadModel(2).value(); })});
  ASSERT_EQ(controller().incumbent().version, 2);
  Windows(1, Regime::kOld, 0.01, /*answered=*/false);
  Start(nullptr);
  Windows(4, Regime::kOld, 0.01);
  EXPECT_EQ(ProposalWithId(2).probation().state(), v1::PROBATION_STATE_ROLLED_BACK);
  EXPECT_EQ(controller().incumbent().version, 1);
}

TEST_F(AutoTest, OneUnansweredRequestDelaysARollbackOnlyUntilTheDeadline) {
  Start();
  Dispatch(Import{.model = TrainOnFlippedLabels(0.4)});
  Dispatch(Promote{.model = With([](Tables& t) { return t.registry.LoadModel(2).value(); })});
  Windows(1, Regime::kOld, 0.01, /*answered=*/false);
  std::vector<OpenRequest> probe = Pending();
  std::erase_if(probe,
                [](const OpenRequest& o) { return o.request.purpose() != v1::PURPOSE_PROBE; });
  probe.erase(probe.begin());
  Dispatch(Freeze{.frozen = true});
  Answer(probe);
  for (int deadline = 0; deadline < 3; ++deadline) {
    now_ += options_.label_deadline;
    Dispatch(Tick{});
  }
  EXPECT_THAT(controller().Describe().waiting_for(), HasSubstr("failed its probation"));
  Dispatch(Freeze{.frozen = false});
  Dispatch(Tick{});
  EXPECT_EQ(controller().incumbent().version, 1);
}

TEST_F(AutoTest, ApprovalHoldsACommitForAnOperator) {
  options_.gate.approval = true;
  Start();
  Windows(12, Regime::kNew, 0.05);
  ASSERT_EQ(controller().Describe().state(), v1::DAEMON_STATE_AWAITING_APPROVAL);
  EXPECT_EQ(controller().incumbent().version, 1);
  Dispatch(Promote{});
  EXPECT_GT(Recall(Regime::kNew), 0.5);
}

TEST_F(AutoTest, AMissThatIsReportedUnaskedOpensAProposal) {
  labels_.per_day = 1;
  Start();
  Windows(1, Regime::kNew, 1, /*answered=*/false);
  v1::LabelSubmission miss;
  miss.set_source_id("uid7");
  miss.set_label(v1::LABEL_ATTACK);
  ASSERT_OK(Submit({miss}));
  EXPECT_EQ(ProposalWithId(1).trigger(), v1::TRIGGER_LABELS);
}

TEST_F(AutoTest, WhenTrafficStopsTheProbeLooksBack) {
  Start();
  Windows(8, Regime::kNew, 0.1, /*answered=*/false);
  AnswerAll();
  ASSERT_EQ(controller().Describe().state(), v1::DAEMON_STATE_PROBING);
  Dispatch(Tick{.idle = true});
  AnswerAll();
  EXPECT_EQ(ProposalWithId(1).state(), v1::PROPOSAL_STATE_COMMITTED);
  EXPECT_FALSE(ProposalWithId(1).decision().certified());

  // Its answers, and those of the probes after it, do not go on opening proposals.
  for (int tick = 0; tick < 10; ++tick) {
    Dispatch(Tick{.idle = true});
    AnswerAll();
  }
  EXPECT_LE(controller().state().last_proposal_id(), 2);
}

TEST_F(AutoTest, TheQueueKeepsAThirdOfTheBudgetForProbesAndStaleRequestsAreReplaced) {
  labels_.per_day = 36;
  Start();
  Windows(1, Regime::kOld, 0.01, /*answered=*/false);
  EXPECT_EQ(Pending().size(), 6);
  now_ += labels_.lapse + std::chrono::seconds(1);
  Dispatch(Tick{});
  ASSERT_EQ(Pending().size(), 6);
  EXPECT_EQ(FromProto(Pending().front().request.create_time()), now_);
}

TEST_F(AutoTest, TheQueueHoldsNoNearDuplicates) {
  Start();
  FlowBatch flows = MakeFlows(Regime::kOld, kSiteWindowFlows, random_);
  for (size_t row = 3; row < flows.size(); ++row) flows.Copy(row, flows, row % 3);
  Send(flows);
  std::set<double> distinct;
  for (const OpenRequest& open : Pending()) distinct.insert(open.request.flow().numbers(0));
  EXPECT_EQ(distinct.size(), 3);
  EXPECT_EQ(Pending().size(), 3);
}

TEST_F(AutoTest, HealthLabelsBracketTheIncumbentsPrecision) {
  options_.gate.approval = true;
  options_.training.chosen_labels = 10'000;
  Start();
  Windows(40, Regime::kOld, 0.3);
  v1::DaemonStatus status;
  With([&](Tables& t) {
    DescribeLabels(t, ServedBy(controller()), labels_, now_, status);
    return true;
  });
  EXPECT_GE(status.health().alert_labels(), 10);
  EXPECT_GT(status.health().precision().low(), 0.6);
  EXPECT_GT(status.health().recall().high(), 0.95);
  EXPECT_LT(status.health().recall().low(), 0.95);
}

TEST_F(AutoTest, FromNothingItReachesASupervisedModelThroughTheGate) {
  Start(nullptr);
  Windows(8, Regime::kOld, 0.02, /*answered=*/false);
  ASSERT_TRUE(controller().incumbent().model->is_novelty_baseline());
  Windows(24, Regime::kOld, 0.02);
  EXPECT_FALSE(controller().incumbent().model->is_novelty_baseline());
  EXPECT_GT(Recall(Regime::kOld), 0.8);
}

TEST_F(AutoTest, ABaselineThatOverspendsItsAlertsIsLearntAgain) {
  Start(nullptr);
  Windows(8, Regime::kOld, 0, /*answered=*/false);
  ASSERT_GT(Recall(Regime::kOld), 0.5);
  Windows(8, Regime::kOld, 0.5, /*answered=*/false);
  EXPECT_TRUE(controller().incumbent().model->is_novelty_baseline());
  EXPECT_LT(Recall(Regime::kOld), 0.05);
}

// Day 0 is a Monday. The analyst works from nine to five and not from Friday's end until Monday,
// which is 64 hours. Nights are quieter, and their benign flows look different.
TEST_F(AutoTest, AFortnightOnFortyLabelsADayStaysCalmAndLearnsTheAttackOfDayTen) {
  labels_.per_day = 40;
  Start();
  std::array<int64_t, 14> proposals{};
  for (int hour = 0; hour < 14 * 24; ++hour) {
    const int day = hour / 24;
    const int64_t before = controller().state().last_proposal_id();
    const double night = (1 + std::cos(2 * std::numbers::pi * hour / 24)) / 2;
    for (int half = 0; half < 2; ++half) {
      now_ += std::chrono::minutes(30);
      FlowBatch flows = MakeFlows(day < 9 ? Regime::kOld : Regime::kNew,
                                  static_cast<size_t>(400 - 300 * night), random_, 0.01);
      for (size_t row = 0; row < flows.size(); ++row) flows.numbers(row)[2] += 2 * night;
      Send(flows);
      Dispatch(Tick{});
      if (day != 5 && day != 6 && hour % 24 >= 9 && hour % 24 < 17) AnswerAll();
    }
    proposals[day] += controller().state().last_proposal_id() - before;
    EXPECT_LE(
        With([&](Tables& t) { return t.requests.CountAfter(now_ - std::chrono::days(1)).all; }),
        40);
  }
  RecordProperty("proposals_by_day", testing::PrintToString(proposals));
  RecordProperty("recall", std::to_string(Recall(Regime::kNew)));
  EXPECT_THAT(proposals, testing::Each(testing::Le(2)));
  EXPECT_GT(Recall(Regime::kNew), 0.7);
}

}  // namespace
}  // namespace driftgate
