#include <map>

#include "lib/adapt/audit.h"
#include "lib/adapt/collector.h"
#include "lib/adapt/training_set.h"
#include "tests/support/flows.h"
#include "tests/support/testing.h"

namespace driftgate {
namespace {

class TrainingSetTest : public testing::Test {
 protected:
  TrainingSetTest() { Adopt({.training = Labels(100, 100, /*with_ids=*/false)}); }

  Evidence Labels(size_t benign, size_t attack, bool with_ids = true) {
    Evidence rows = MakeEvidence(Regime::kNew, benign, random_, with_ids, 0);
    for (const auto& row : MakeEvidence(Regime::kNew, attack, random_, with_ids, 1))
      rows.push_back(row);
    return rows;
  }

  void Adopt(const TrainingSet& set) {
    incumbent_.mutable_training()->Assign(set.training.begin(), set.training.end());
    *incumbent_.mutable_manifest() = DescribeEvidence(set.training, set.fresh);
  }

  TrainingSet Build(const Evidence& labels, TrainingRecipe recipe = {}) {
    recipe.per_class = 100;
    return BuildTrainingSet(labels, incumbent_, recipe, 1);
  }

  // How many rows of a class have each weight.
  static std::map<uint32_t, int> Weights(const TrainingSet& set, bool attack) {
    std::map<uint32_t, int> weights;
    for (const auto& row : set.training) {
      if (IsAttack(row) == attack) ++weights[row.weight()];
    }
    return weights;
  }

  Random random_{1, "labels"};
  internal::ModelBundle incumbent_;
};

TEST_F(TrainingSetTest, TopsUpToParityAndWeighsFreshRowsUp) {
  const TrainingSet set = Build(Labels(20, 2));
  EXPECT_THAT(Weights(set, false), ElementsAre(Pair(1, 80), Pair(4, 20)));
  EXPECT_THAT(Weights(set, true), ElementsAre(Pair(1, 98), Pair(20, 2)));
  EXPECT_THAT(set.fresh, ElementsAre(20, 2));
}

TEST_F(TrainingSetTest, WhatTheIncumbentTrainedOnIsNoLongerFreshAndFades) {
  const Evidence labels = Labels(20, 2);
  Adopt(Build(labels));
  const TrainingSet next = Build(labels);
  EXPECT_THAT(next.fresh, ElementsAre(0, 0));
  EXPECT_THAT(Weights(next, true), ElementsAre(Pair(1, 98), Pair(10, 2)));
}

TEST_F(TrainingSetTest, ALaterLabelReplacesTheIncumbentsRowAndUnsureRemovesIt) {
  Evidence labels = Labels(0, 2);
  Adopt(Build(labels));
  labels[0].set_label(v1::LABEL_BENIGN);
  labels[1].set_label(v1::LABEL_UNSURE);
  const TrainingSet next = Build(labels);
  EXPECT_THAT(Weights(next, true), ElementsAre(Pair(1, 98)));
  EXPECT_THAT(next.fresh, ElementsAre(1, 0));
}

TEST_F(TrainingSetTest, WithoutTopUpItIsTheFreshRowsOrHalfOfThemForReplay) {
  EXPECT_EQ(Build(Labels(30, 30), {.top_up = false}).training.size(), 60);
  Adopt(Build(Labels(30, 30)));
  const TrainingSet replay =
      Build(Labels(10, 10), {.top_up = false, .old_rows = OldRows::kFirstModel});
  EXPECT_EQ(replay.training.size(), 40);
  EXPECT_EQ(std::ranges::count(replay.training, "", &internal::EvidenceRow::flow_id), 20);
}

TEST_F(TrainingSetTest, AHoldoutIsBalancedAndSharesNoVectorWithTraining) {
  Evidence labels = Labels(40, 20);
  for (const auto& row : Evidence(labels))
    labels.emplace_back(row).set_flow_id(row.flow_id() + " again");
  const TrainingSet set = Build(labels, {.top_up = false, .holdout_rows = 16});
  EXPECT_EQ(set.holdout.size(), 16);
  EXPECT_EQ(std::ranges::count_if(set.holdout, IsAttack), 8);
  Adopt(set);
  EXPECT_EQ(CountSharedVectors(set.holdout, incumbent_), 0);
  EXPECT_EQ(CountSharedVectors(labels, incumbent_), 2 * 44);
}

TEST_F(TrainingSetTest, TheAuditPassesParityAndNamesEachShortfall) {
  const auto audit = [&](const TrainingSet& set, bool own) {
    v1::Manifest manifest = DescribeEvidence(set.training, set.fresh);
    manifest.set_own_preprocessing(own);
    return CompareManifests(incumbent_.manifest(), manifest);
  };
  EXPECT_TRUE(audit(Build(Labels(20, 2)), true).comparable());
  TrainingSet poor = Build(Labels(100, 10), {.top_up = false});
  std::fill_n(poor.training.begin(), 50, Evidence(poor.training)[0]);
  EXPECT_THAT(audit(poor, false).findings(),
              ElementsAre(HasSubstr("preprocessing"), HasSubstr("51 distinct benign vectors"),
                          HasSubstr("10 attack rows")));
}

TEST(Collector, BalancesTrainingButLeavesTheMonitorTheNaturalPrevalence) {
  Random random(1, "flows");
  EvidenceCollector collector(100, 512, 1);
  collector.Add(MakeFlows(Regime::kOld, 6000, random, 0.05));
  const FirstEvidence evidence = std::move(collector).Finish();
  EXPECT_EQ(evidence.training.size(), 200);
  EXPECT_EQ(std::ranges::count_if(evidence.training, IsAttack), 100);
  EXPECT_NEAR(std::ranges::count_if(evidence.traffic.reference, IsAttack), 26, 15);
  internal::ModelBundle trained;
  trained.mutable_training()->Add(evidence.training.begin(), evidence.training.end());
  EXPECT_GT(evidence.validation.size(), 256);
  EXPECT_EQ(CountSharedVectors(evidence.validation, trained), 0);
}

}  // namespace
}  // namespace driftgate
