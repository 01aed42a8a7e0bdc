#include <numbers>

#include "tests/adapt/controller_script.h"

namespace driftgate {
namespace {

class GatedPolicyTest : public ControllerTest, public testing::WithParamInterface<const char*> {};

TEST_P(GatedPolicyTest, CommitsAChallengerThatCatchesTheNewAttack) {
  options_.gate.probe_size = 128;
  options_.training.fresh_labels = 128;
  Start(GetParam());
  Propose();
  AnswerAll();
  EXPECT_EQ(proposal_.state(), v1::PROPOSAL_STATE_COMMITTED) << proposal_.decision().reason();
  EXPECT_GT(
      AccuracyOn(*models_[IncumbentVersion()], MakeEvidence(Regime::kNew, 400, random_)).balanced(),
      0.6);
}

INSTANTIATE_TEST_SUITE_P(Policies, GatedPolicyTest,
                         testing::Values("always", "point", "strict", "holdout", "lcb", "mcnemar",
                                         "robbins", "bernstein", "vbc-sg", "disagreement", "atc",
                                         "doc", "ensemble", "replay"));

TEST_F(ControllerTest, NeverDoesNotTriggerAndLeavesARetrainedModelToTheOperator) {
  Start("never");
  Windows(20, Regime::kNew);
  EXPECT_FALSE(asked_);
  Step(Retrain{});
  Answer();
  FinishTraining();
  EXPECT_EQ(proposal_.state(), v1::PROPOSAL_STATE_AWAITING_APPROVAL);
  Step(Promote{});
  EXPECT_EQ(IncumbentVersion(), 2);
}

TEST_F(ControllerTest, AFrozenChallengerReusesTheFirstProjectionAndFailsTheAudit) {
  options_.training.preprocessing = "frozen";
  Start();
  Propose();
  EXPECT_EQ(models_[2]->bundle().members(0).preprocessing().SerializeAsString(),
            models_[1]->bundle().members(0).preprocessing().SerializeAsString());
  EXPECT_FALSE(proposal_.audit().comparable());
}

TEST_F(ControllerTest, TwoStageSkipsTrainingWhileTheIncumbentHoldsUp) {
  Start("two-stage");
  Windows(1, Regime::kOld);
  EXPECT_EQ(asked_->count, 64);
  Answer(Regime::kOld);
  DriftUntilTrigger();
  EXPECT_EQ(asked_->count, 16);
  Answer(Regime::kOld);
  EXPECT_EQ(proposal_.state(), v1::PROPOSAL_STATE_REJECTED);
  EXPECT_FALSE(job_);

  DriftUntilTrigger();
  Answer();
  Answer();
  FinishTraining();
  EXPECT_EQ(asked_->count, 16);
  Answer();
  EXPECT_EQ(IncumbentVersion(), 2);
}

TEST_F(ControllerTest, AnErrorMonitorTriggersOnLabelsNotOnDrift) {
  Start("adwin");
  for (int window = 0; window < 16; ++window) {
    Windows(1, Regime::kNew);
    EXPECT_EQ(asked_->count, 8);
    Answer(Regime::kOld);
  }
  EXPECT_EQ(proposal_.id(), 0);
  for (int window = 0; window < 30 && proposal_.id() == 0; ++window) {
    Windows(1, Regime::kOld);
    Answer(Regime::kNew, 1);
  }
  EXPECT_EQ(proposal_.trigger(), v1::TRIGGER_ERRORS);
}

TEST_F(ControllerTest, AnEnsemblesOldMembersFadeAndDropOut) {
  Start("ensemble");
  for (int commit = 0; commit < 7; ++commit) {
    Step(Retrain{});
    Answer();
    FinishTraining();
  }
  const auto& members = models_[IncumbentVersion()]->bundle().members();
  EXPECT_EQ(members.size(), 5);
  EXPECT_NEAR(members[0].weight(), 0.5, 0.02);
  EXPECT_NEAR(members[1].weight(), 0.25, 0.02);
}

TEST_F(ControllerTest, TheAuditDoesNotCallAFirstSupervisedModelComparableWithANoveltyBaseline) {
  const TrafficSample traffic = TrafficSample::Split(MakeEvidence(Regime::kOld, 400, random_), 128);
  const ModelPtr novelty = TrainNoveltyBaseline(TestSchema(), traffic, 0.01, 1).value();
  const v1::Manifest& baseline = novelty->bundle().manifest();
  v1::Manifest supervised = TrainOn(Regime::kOld)->bundle().manifest();
  const v1::Audit audit = CompareManifests(baseline, supervised);
  EXPECT_FALSE(audit.comparable());
  EXPECT_THAT(audit.findings(), ElementsAre(HasSubstr("novelty baseline")));
  EXPECT_EQ(FirstShortfall(audit), std::nullopt);
  EXPECT_TRUE(CompareManifests(baseline, baseline).comparable());
  EXPECT_FALSE(CompareManifests(supervised, baseline).comparable());
  supervised.set_own_preprocessing(false);
  EXPECT_THAT(FirstShortfall(CompareManifests(baseline, supervised)).value(),
              HasSubstr("preprocessing"));
}

TEST_F(ControllerTest, AProbeWithASkewedDrawCommitsWithoutACertificateEvenAfterARestart) {
  options_.gate.probe_size = 128;
  for (const bool skewed : {false, true}) {
    answers_.clear();
    proposal_.Clear();
    Start("mcnemar");
    Propose();
    if (skewed) Step(EvidenceArrived{.key = asked_->key, .requested = 128, .skewed_from = 100});
    Restart();
    AnswerAll();
    EXPECT_EQ(proposal_.state(), v1::PROPOSAL_STATE_COMMITTED);
    EXPECT_EQ(proposal_.decision().certified(), !skewed) << proposal_.outcome();
  }
}

class DeferralTest : public ControllerTest {
 protected:
  // What is asked for in each of the five windows that an undecided probe goes on for.
  std::vector<Acquire> Defer(const std::string& mode) {
    options_.gate.deferral = mode;
    Start("vbc-sg");
    ProposeTwin();
    AnswerAll();
    std::vector<Acquire> requests;
    for (int window = 0; window < 5; ++window) {
      EXPECT_EQ(proposal_.state(), v1::PROPOSAL_STATE_PROBING);
      Restart();
      EXPECT_FALSE(asked_);
      Windows(1, Regime::kNew);
      requests.push_back(asked_.value());
      AnswerAll();
    }
    EXPECT_EQ(proposal_.state(), v1::PROPOSAL_STATE_REJECTED);
    return requests;
  }
};

TEST_F(DeferralTest, CohortContinuesTheSequenceOnTheProposalsTraffic) {
  const Acquire last = Defer("cohort").back();
  EXPECT_EQ(std::tuple(last.count, last.key.round, last.first_window, last.as_of_window),
            std::tuple(32 + 5 * 16, 0, 1, 3));
}

TEST_F(DeferralTest, AccumulateContinuesItOnCurrentTraffic) {
  const Acquire last = Defer("accumulate").back();
  EXPECT_EQ(std::tuple(last.count, last.key.round, last.first_window, last.as_of_window),
            std::tuple(32 + 5 * 16, 0, 8, 8));
}

TEST_F(DeferralTest, RefreshStartsAfreshAtASixthOfTheLevel) {
  const Acquire last = Defer("refresh").back();
  EXPECT_EQ(std::tuple(last.count, last.key.round, last.first_window), std::tuple(16, 5, 8));
  EXPECT_THAT(proposal_.outcome(),
              HasSubstr("on 16 probe flows, with a chance of error of 0.0167"));
}

TEST_F(ControllerTest, ABonferroniBudgetSurvivesRestartsAndRunsOut) {
  options_.gate.lifetime_alpha = 0.1;
  options_.gate.lifetime_proposals = 2;
  Start("robbins");
  for (int proposal = 0; proposal < 2; ++proposal) {
    ProposeTwin();
    EXPECT_EQ(proposal_.probe().alpha(), 0.05);
    AnswerAll();
    Restart();
  }
  Windows(20, Regime::kNew);
  EXPECT_EQ(proposal_.id(), 2);
  EXPECT_EQ(controller_->Describe().lifetime_alpha_left(), 0);
  EXPECT_THAT(controller_->Describe().waiting_for(), HasSubstr("budget is spent"));
}

TEST(LifetimeBudget, TheSeriesAddsUpToIt) {
  const GateOptions options{.lifetime_alpha = 0.1, .lifetime_spending = "series"};
  const Gate& gate = FindPolicy("vbc-sg").value()->gate;
  ErrorBudget budget;
  double spent = 0;
  for (int earlier = 0; earlier < 10'000; ++earlier) spent += budget.Take(gate, options);
  EXPECT_NEAR(ErrorBudget().NextLevel(gate, options), 0.6 / std::numbers::pi / std::numbers::pi,
              1e-15);
  EXPECT_LT(spent, 0.1);
  EXPECT_GT(spent, 0.0999);
}

}  // namespace
}  // namespace driftgate
