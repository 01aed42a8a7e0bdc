#include "tests/learn/samples.h"

namespace driftgate {
namespace {

using std::chrono::hours;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class LearnerTest : public testing::Test {
 protected:
  void See(const Doing& doing) { learner_.Observe(doing.Sample(), now_); }

  // Trains at once if it is asked to, and returns the numbers of the activities asked about.
  std::vector<int> Pass(Duration time, int budget = 40) {
    now_ += time;
    ActivityLearner::Effects effects = learner_.Step(budget, /*frozen=*/false, now_);
    if (effects.training) learner_.Trained(*effects.training, effects.training->Run(), now_);
    proposals_.insert(proposals_.end(), effects.proposals.begin(), effects.proposals.end());
    std::vector<int> asked;
    for (const internal::Question& question : effects.questions)
      asked.push_back(static_cast<int>(FingerprintOf(question.sample().activity())));
    return asked;
  }

  v1::Answer Call(const Doing& doing, v1::Label label, const std::string& author = "ana") {
    return learner_.Answer(doing.Called(label, author), now_);
  }

  // Leaves a challenger that alerts on the first feature.
  void TeachAnAttack() {
    for (int i = 100; i < 140; ++i) See({i});
    See({1, 1});
    Call({1, 1}, v1::LABEL_ATTACK);
    Pass(hours(1), 0);
  }

  void CommitOn(const Doing& second_visit) {
    See(second_visit);
    ASSERT_THAT(Pass(hours(1), 1), ElementsAre(second_visit.number));
    Call(second_visit, v1::LABEL_ATTACK);
    Pass(hours(1), 0);
  }

  int64_t Serving() const { return learner_.Describe().model_version(); }

  Time now_ = kMonday;
  ActivityLearner learner_{{}};
  std::vector<v1::Proposal> proposals_;
};

TEST_F(LearnerTest, AsksAboutFindingsFirstAndExploresWithTheRest) {
  for (int i = 100; i < 140; ++i) See({i});
  See({.number = 1, .severity = v1::SEVERITY_LOW});
  See({.number = 2, .severity = v1::SEVERITY_HIGH});
  EXPECT_THAT(Pass({}, 6), ElementsAre(2, 1));
  size_t explored = 0;
  for (int hour = 0; hour < 24; ++hour) explored += Pass(hours(1)).size();
  EXPECT_THAT(explored, testing::AllOf(testing::Ge(19), testing::Le(22)));
}

TEST_F(LearnerTest, AsksWhatElseGoesToAnAttackersPeer) {
  for (int i = 100; i < 140; ++i) See({i});
  internal::ActivitySample other = Doing{2}.Sample();
  other.mutable_activity()->set_peer(Doing{1}.Sample().activity().peer());
  learner_.Observe(other, now_);
  Call({1}, v1::LABEL_ATTACK);
  EXPECT_THAT(Pass({}, 5), ElementsAre(2));
}

TEST_F(LearnerTest, NothingContestedMeansNothingAskedAndNothingCommitted) {
  TeachAnAttack();
  for (int i = 200; i < 240; ++i) See({i});
  Pass(hours(48));
  EXPECT_EQ(Serving(), 0);
  EXPECT_TRUE(std::ranges::none_of(learner_.questions().open(), &internal::Question::is_probe));
}

TEST_F(LearnerTest, CommitsOnACensusAndSaysSo) {
  TeachAnAttack();
  CommitOn({2, 1});
  EXPECT_EQ(Serving(), 1);
  EXPECT_THAT(learner_.Describe().last_outcome(),
              HasSubstr("every contested activity was answered"));
  EXPECT_TRUE(Knowledge(learner_.knowledge()).scorer().Alerts(Doing{3, 1}.Sample().features()));
}

TEST_F(LearnerTest, AModelOfInboundAttacksAccusesNoInternalActivity) {
  TeachAnAttack();
  CommitOn({2, 1});
  EXPECT_FALSE(Knowledge(learner_.knowledge()).scorer().Alerts(Doing{3, 1, 1}.Sample().features()));
}

TEST_F(LearnerTest, OneFloodDoesNotOutvoteSmallFalseFindings) {
  TeachAnAttack();
  const Doing flood{.number = 2, .first = 1, .flows = 1'000'000};
  See(flood);
  for (int i = 3; i < 9; ++i) See({i, 1});
  for (const int number : Pass(hours(1), 7))
    Call({number, 1}, number == flood.number ? v1::LABEL_ATTACK : v1::LABEL_BENIGN);
  // So large an attack needs a second opinion.
  Call(flood, v1::LABEL_ATTACK, "kim");
  Pass(hours(1), 0);
  ASSERT_EQ(proposals_.size(), 1);
  EXPECT_EQ(proposals_[0].state(), v1::PROPOSAL_STATE_REJECTED);
}

TEST_F(LearnerTest, AHintAnswersNoProbe) {
  TeachAnAttack();
  See({2, 1});
  Pass(hours(1), 1);
  v1::Answer by_rule = Doing{2, 1}.Called(v1::LABEL_ATTACK);
  by_rule.set_scope(v1::SCOPE_FLOW);
  learner_.Hint(by_rule, /*by_analyst=*/false, now_);
  Pass(hours(1), 0);
  EXPECT_EQ(Serving(), 0);
  EXPECT_EQ(learner_.knowledge().rulings_size(), 1);
}

TEST_F(LearnerTest, RefusesAChallengerThatLosesAConfirmedAttack) {
  TeachAnAttack();
  CommitOn({2, 1});
  learner_.Trained({.version = 9}, ModelOfFeature(1, 9), now_);
  EXPECT_THAT(learner_.Describe().last_outcome(), HasSubstr("it misses the attack of answer 1"));
  EXPECT_EQ(Serving(), 1);
}

TEST_F(LearnerTest, WaitsForAnOperatorIfToldTo) {
  learner_.Configure({.needs_approval = true});
  TeachAnAttack();
  CommitOn({2, 1});
  EXPECT_EQ(Serving(), 0);
  ASSERT_TRUE(learner_.Approve().ok());
  Pass({}, 0);
  EXPECT_EQ(Serving(), 1);
  ASSERT_TRUE(learner_.RollBack(now_).ok());
  EXPECT_EQ(Serving(), 0);
}

TEST_F(LearnerTest, RetractingTheLastAttackRemovesTheModel) {
  TeachAnAttack();
  CommitOn({2, 1});
  for (const int id : {1, 2}) EXPECT_TRUE(learner_.Retract(id, "a slip", now_));
  EXPECT_EQ(Serving(), 0);
  EXPECT_THAT(learner_.knowledge().rulings(), IsEmpty());
}

TEST_F(LearnerTest, AsksAgainUntilTwoAnswersAgree) {
  const Doing beacon{.number = 1, .severity = v1::SEVERITY_HIGH};
  See(beacon);
  Pass({});
  EXPECT_EQ(Call(beacon, v1::LABEL_BENIGN).why(), "a behaviour found it suspect");
  EXPECT_THAT(Pass({}), IsEmpty());
  EXPECT_THAT(Pass(hours(1)), ElementsAre(1));
  EXPECT_EQ(Call(beacon, v1::LABEL_ATTACK, "kim").why(), "an earlier answer said otherwise");
  EXPECT_THAT(Pass(hours(1)), ElementsAre(1));
  EXPECT_EQ(Call(beacon, v1::LABEL_ATTACK, "lee").state(), v1::ANSWER_STATE_IN_FORCE);
  EXPECT_THAT(Pass(hours(1)), IsEmpty());
}

TEST_F(LearnerTest, ABenignAnswerLapsesWhenTheActivityBeginsToUpload) {
  See({1});
  Call({1}, v1::LABEL_BENIGN);
  See({.number = 1, .flows = 20, .bytes_up = 10'000});
  EXPECT_EQ(learner_.knowledge().rulings_size(), 1);
  See({.number = 1, .flows = 30, .bytes_up = 90'000'000});
  EXPECT_THAT(learner_.knowledge().rulings(), IsEmpty());
}

TEST_F(LearnerTest, ALongQuietTimeDoesNotHideAChangeOfCharacter) {
  See({1});
  Call({1}, v1::LABEL_BENIGN);
  for (int flows = 50; flows <= 5000; flows += 50)
    See({.number = 1, .flows = flows, .bytes_up = 500 * flows});
  EXPECT_EQ(learner_.knowledge().rulings_size(), 1);
  See({.number = 1, .flows = 5050, .bytes_up = 18'000'000});
  EXPECT_THAT(learner_.knowledge().rulings(), IsEmpty());
}

TEST_F(LearnerTest, ASecondOpinionThatIsUnsureOrAgreesTakesNothingAway) {
  v1::Answer wide = Doing{1}.Called(v1::LABEL_ATTACK);
  wide.set_scope(v1::SCOPE_PEER);
  learner_.Answer(wide, now_);
  EXPECT_EQ(Call({1}, v1::LABEL_UNSURE, "kim").label(), v1::LABEL_ATTACK);
  EXPECT_EQ(Call({1}, v1::LABEL_ATTACK, "lee").scope(), v1::SCOPE_PEER);
}

TEST_F(LearnerTest, ABenignFlowDoesNotKeepAFindingFromBeingAskedAbout) {
  v1::Answer by_rule = Doing{1}.Called(v1::LABEL_BENIGN);
  by_rule.set_scope(v1::SCOPE_FLOW);
  learner_.Hint(by_rule, /*by_analyst=*/false, now_);
  See({.number = 1, .severity = v1::SEVERITY_MEDIUM});
  EXPECT_THAT(Pass({}), ElementsAre(1));
}

TEST_F(LearnerTest, FindingsLeaveHalfTheQuestionsToTheRest) {
  for (int i = 1; i <= 100; ++i) See({.number = i, .severity = v1::SEVERITY_HIGH});
  EXPECT_THAT(Pass({}).size(), testing::AllOf(testing::Ge(20), testing::Le(22)));
}

TEST_F(LearnerTest, GoesOnWithItsProbeAfterARestart) {
  TeachAnAttack();
  See({2, 1});
  Pass(hours(1), 1);
  learner_ = ActivityLearner({}, learner_.State(), learner_.answers().TakeChanges());
  EXPECT_EQ(Call({2, 1}, v1::LABEL_ATTACK).id(), 2);
  Pass(hours(1), 0);
  EXPECT_EQ(Serving(), 1);
}

}  // namespace
}  // namespace driftgate
