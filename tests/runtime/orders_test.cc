// Awkward orders of events, of the kinds that the simulation looks for.
#include "tests/runtime/daemon_script.h"

namespace driftgate {
namespace {

class OrdersTest : public DaemonScript {
 protected:
  void TrainAChallenger() {
    Windows(1, Regime::kNew);
    if (proposal().id() == 0) Do(Retrain{actor_});
    AnswerAll();
  }
};

TEST_F(OrdersTest, ATrainingThatKillsTheDaemonIsNotTriedForEver) {
  Start("point");
  TrainAChallenger();
  for (int restarts = 0; restarts < 5; ++restarts) {
    ASSERT_EQ(proposal().state(), v1::PROPOSAL_STATE_TRAINING);
    daemon_.Restart();
  }
  EXPECT_EQ(Stored(1).state(), v1::PROPOSAL_STATE_EXPIRED);
  EXPECT_THAT(Stored(1).outcome(), HasSubstr("stopped during its training 5 times"));

  TrainAChallenger();
  daemon_.Restart();
  EXPECT_EQ(proposal().state(), v1::PROPOSAL_STATE_TRAINING);
}

TEST_F(OrdersTest, AFreezeHoldsBackANoveltyBaselineThatWasBeingLearntAgain) {
  Start("auto", nullptr);
  Windows(4, Regime::kOld);
  FinishTraining();
  Windows(2, Regime::kNew);
  ASSERT_EQ(proposal().trigger(), v1::TRIGGER_NO_MODEL);
  Do(Freeze{actor_, true});
  FinishTraining();
  daemon_.Restart();
  EXPECT_EQ(proposal().state(), v1::PROPOSAL_STATE_AWAITING_APPROVAL);
  EXPECT_EQ(incumbent(), 1);
  Do(Freeze{actor_, false});
  EXPECT_EQ(incumbent(), 2);
}

TEST_F(OrdersTest, RollingBackAModelThatWasPromotedTwiceUndoesBothCommits) {
  Start("always");
  Do(Import{actor_, TinyModel(Regime::kNew)});
  Do(Promote{actor_, daemon_.Load(1)});
  Do(Promote{actor_, daemon_.Load(2)});
  for (const int64_t version : {1, 2, 1}) Do(Rollback{actor_, daemon_.Load(version)});
  for (const int64_t id : {1, 2, 3}) EXPECT_EQ(Stored(id).state(), v1::PROPOSAL_STATE_ROLLED_BACK);
}

TEST_F(OrdersTest, AProbeHoldsNoVolunteeredFlowThatTheIncumbentTrainedOn) {
  Start("point");
  Windows(1, Regime::kNew);
  Label(std::span(daemon_.flow_ids).first(16));
  if (proposal().id() == 0) Do(Retrain{actor_});
  AnswerAll();
  FinishTraining();
  Do(Promote{actor_});
  Do(Import{actor_, TinyModel(Regime::kNew)});
  EXPECT_GT(proposal().probe_labels().requested(), 0);
}

TEST_F(OrdersTest, AHoldoutHoldsNoCorrectedFlowThatTheIncumbentTrainedOn) {
  Start("holdout");
  TrainAChallenger();
  FinishTraining();
  if (incumbent() == 1) Do(Promote{actor_, daemon_.Load(2)});
  std::vector<std::string> trained_on;
  for (const internal::EvidenceRow& row :
       daemon_.controller().incumbent().model->bundle().training()) {
    if (!row.flow_id().empty()) trained_on.push_back(row.flow_id());
  }
  ASSERT_FALSE(trained_on.empty());
  Label(trained_on, /*wrongly=*/true);
  TrainAChallenger();
  const TrainingJob& job = *daemon_.jobs.back();
  const Challenger challenger = TrainChallenger(job).value();
  EXPECT_FALSE(challenger.holdout.empty());
  EXPECT_OK(Invariants::CheckHoldout(job, challenger));
}

}  // namespace
}  // namespace driftgate
