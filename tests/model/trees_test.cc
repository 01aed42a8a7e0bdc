#include <cmath>

#include "lib/model/learner.h"
#include "lib/model/novelty.h"
#include "lib/model/tree_training.h"
#include "tests/model/scoring.h"
#include "tests/support/flows.h"

namespace driftgate {
namespace {

// Whole numbers, so that many values lie right on a split, and labels that take deep trees.
Evidence NoisyRows(size_t count, Random& random) {
  Evidence rows(count);
  for (internal::EvidenceRow& row : rows) {
    for (int i = 0; i < 6; ++i) row.add_numbers(std::round(std::exp(2 * random.Normal())));
    const bool attack =
        row.numbers(0) * row.numbers(1) > row.numbers(2) * std::exp(random.Normal());
    row.set_label(attack ? v1::LABEL_ATTACK : v1::LABEL_BENIGN);
    row.set_weight(1);
  }
  return rows;
}

double ShareRight(const internal::Member& member, const Evidence& rows) {
  const std::vector<double> scores = ScoresOf(member, rows);
  double right = 0;
  for (size_t i = 0; i < rows.size(); ++i) right += (scores[i] > 0) == IsAttack(rows[i]) ? 1 : 0;
  return right / static_cast<double>(rows.size());
}

TEST(Trees, GiveXgboostsVeryScoresOnEveryInstructionSet) {
  Random random(1, "trees");
  const Evidence training = NoisyRows(1500, random);
  const Evidence rows = NoisyRows(1003, random);
  const XgboostModel xgboost(FeaturesOf(training).numbers, training, 40);
  internal::Member member;
  *member.mutable_trees() = xgboost.ToProto();
  const std::vector<float> expected = xgboost.Score(FeaturesOf(rows).numbers);
  ForEachInstructionSet([&] {
    EXPECT_EQ(ScoresOf(member, rows), std::vector<double>(expected.begin(), expected.end()));
  });
}

TEST(Trees, SplitOnACategory) {
  Random random(1, "categories");
  Evidence rows = MakeEvidence(Regime::kOld, 400, random);
  for (internal::EvidenceRow& row : rows)
    row.set_label(row.categories(0) == CategoryOf("dns") ? v1::LABEL_ATTACK : v1::LABEL_BENIGN);
  EXPECT_EQ(ShareRight(TrainMember(rows, {"trees"}, 1).value(), rows), 1);
}

TEST(Trees, ThatLoopOrReadAMissingInputAreRefused) {
  Random random(1, "damage");
  const internal::Member good =
      TrainMember(MakeEvidence(Regime::kOld, 200, random), {"trees"}, 1).value();
  EXPECT_OK(ValidateTrees(good, TestSchema()));
  internal::Member looping = good;
  looping.mutable_trees()->mutable_trees(0)->set_right(0, 0);
  EXPECT_FALSE(ValidateTrees(looping, TestSchema()).ok());
  internal::Member reaching = good;
  reaching.mutable_trees()->mutable_trees(0)->set_inputs(0, 1000);
  EXPECT_FALSE(ValidateTrees(reaching, TestSchema()).ok());
}

TEST(Learners, LogScalingAndTreesBeatThePapersPipelineOnHeavyTails) {
  Random random(1, "tails");
  const Evidence training = NoisyRows(800, random);
  const Evidence rows = NoisyRows(2000, random);
  const auto accuracy = [&](const char* learner) {
    return ShareRight(TrainMember(training, {learner}, 1).value(), rows);
  };
  EXPECT_GT(accuracy("svm-log"), accuracy("svm") + 0.03);
  EXPECT_GT(accuracy("trees"), accuracy("svm") + 0.03);
}

TEST(Novelty, KeepsToItsAlertBudgetAndFindsWhatIsUnlikeTheRest) {
  Random random(1, "novelty");
  const internal::Member member =
      TrainNoveltyMember(MakeEvidence(Regime::kOld, 4000, random, true, 0), 0.02).value();
  EXPECT_NEAR(1 - ShareRight(member, MakeEvidence(Regime::kOld, 4000, random, true, 0)), 0.02,
              0.012);
  EXPECT_GT(ShareRight(member, MakeEvidence(Regime::kOld, 500, random, true, 1)), 0.5);
}

}  // namespace
}  // namespace driftgate
