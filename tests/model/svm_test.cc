#include <cmath>
#include <future>

#include "lib/model/calibration.h"
#include "lib/model/learner.h"
#include "lib/model/model.h"
#include "lib/model/rbf_kernel.h"
#include "lib/model/reduced_set.h"
#include "lib/model/svm_training.h"
#include "tests/model/scoring.h"
#include "tests/support/flows.h"
#include "tests/support/testing.h"

namespace driftgate {
namespace {

Evidence RowsFrom(const Json& matrix, const Json& labels) {
  Evidence rows(matrix.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    for (const Json& value : matrix[i]) rows[i].add_numbers(value);
    rows[i].set_label(!labels.is_null() && labels[i] == 1 ? v1::LABEL_ATTACK : v1::LABEL_BENIGN);
    rows[i].set_weight(1);
  }
  return rows;
}

TEST(Svm, MatchesScikitLearn) {
  SKIP_WITHOUT_TEST_DATA();
  const Json reference = ReferenceValues("svm_pipeline.json");
  const auto near = [&](const char* key, double tolerance) {
    return testing::Pointwise(testing::DoubleNear(tolerance),
                              reference[key].get<std::vector<double>>());
  };
  const internal::Member member =
      TrainMember(RowsFrom(reference["train"], reference["labels"]), {"svm"}, 1).value();
  EXPECT_THAT(member.preprocessing().mean(), near("mean", 1e-9));
  EXPECT_THAT(member.preprocessing().scale(), near("scale", 1e-9));
  EXPECT_THAT(member.preprocessing().explained_variance(), near("explained_variance", 1e-9));
  EXPECT_NEAR(member.svm().gamma(), reference["gamma"].get<double>(), 1e-9);
  EXPECT_EQ(member.svm().coefficients_size(), reference["support_vectors"]);
  EXPECT_THAT(ScoresOf(member, RowsFrom(reference["test"], nullptr)), near("decision", 5e-3));
}

TEST(Kernel, EachPowerOfTwoIsWithinItsStatedError) {
  ForEachInstructionSet([] {
    std::array<float, 9 * kRbfTile> tile{};
    std::array<float, kRbfTile> sums;
    Random random(1, "exponents");
    // Eight dimensions have a kernel of their own.
    for (const size_t width : {1, 9}) {
      std::vector<float> terms(2 * width);
      terms[width] = -1000;
      for (int round = 0; round < 500; ++round) {
        for (float& exponent : std::span(tile).first(kRbfTile))
          exponent = static_cast<float>(1 - 60 * std::pow(random.Unit(), 3));
        SumPowersOfTwo(terms.data(), 2, width, tile.data(), kRbfTile, sums.data());
        for (size_t i = 0; i < kRbfTile; ++i)
          ASSERT_NEAR(sums[i] / std::exp2(double{tile[i]}), 1, 6e-7);
      }
    }
  });
}

TEST(Kernel, GivesLibsvmsVerdictsEvenOnTheBoundaryAndFarFromIt) {
  Random random(1, "points");
  Evidence rows = MakeEvidence(Regime::kOld, 300, random);
  Matrix training(rows.size(), 8);
  for (double& value : training.values()) value = random.Normal();
  for (size_t i = 0; i < rows.size(); ++i) training[i][0] += IsAttack(rows[i]) ? 1.5 : 0;
  training[0][1] = 150;  // A support vector beyond the reach of single precision.
  const LibsvmModel libsvm(training, rows, 1);
  const SvmScorer scorer(libsvm.ToProto(), 0);

  Matrix points(601, 8);
  for (size_t i = 0; i < points.rows(); ++i) {
    for (double& value : points[i])
      value = random.Normal() * (i % 5 == 0 ? std::pow(10, random.Below(40)) : 1);
    if (i % 5 != 1) continue;
    // Bisection puts the point within 1e-9 of the boundary, or a rounding, on either side.
    for (int halving = 0; halving < (i % 2 == 0 ? 32 : 56); ++halving)
      points[i][0] += std::ldexp(scorer.ScoreExactly(points[i]) > 0 ? -1 : 1, 1 - halving);
  }
  std::ranges::copy(training[0], points[0].begin());
  const Rows<svm_node> nodes = LibsvmModel::ToNodes(points);
  ForEachInstructionSet([&] {
    std::vector<double> scores(points.rows());
    scorer.Score(points, scores);
    int on_boundary = 0;
    for (size_t i = 0; i < points.rows(); ++i) {
      double decision = 0;
      ASSERT_EQ(scores[i] > 0, svm_predict_values(libsvm.get(), nodes[i].data(), &decision) > 0)
          << i;
      ASSERT_NEAR(scores[i], decision, 1e-4) << i;
      on_boundary += std::abs(decision) < 1e-8 ? 1 : 0;
    }
    EXPECT_GT(on_boundary, 50);
  });
}

TEST(ReducedSet, DropsVectorsOfTightClustersAndMovesNoScoreByMoreThanItSays) {
  Random random(1, "clusters");
  const Evidence rows = MakeEvidence(Regime::kOld, 800, random);
  const auto near_a_centre = [&](std::span<double> point, double spread) {
    const size_t centre = random.Below(4);
    for (size_t k = 0; k < point.size(); ++k)
      point[k] = (k == centre ? 2 : 0) + spread * random.Normal();
  };
  // The classes are mixed, so that nearly every row is a support vector.
  Matrix training(rows.size(), 4);
  for (size_t i = 0; i < rows.size(); ++i) near_a_centre(training[i], 0.01);
  const internal::RbfSvm svm = LibsvmModel(training, rows, 1).ToProto();
  const ReducedSet reduced = ReducedSet::Of(svm);
  internal::RbfSvm smaller = svm;
  smaller.mutable_coefficients()->Assign(reduced.coefficients.begin(), reduced.coefficients.end());
  const SvmScorer scorer(svm, 0);
  const SvmScorer twin(smaller, 0);
  EXPECT_LT(scorer.terms(), svm.coefficients_size() / 2);
  EXPECT_LT(reduced.error, 0.01);

  Matrix points(500, 4);
  for (size_t i = 0; i < points.rows(); ++i) near_a_centre(points[i], i % 2 == 0 ? 0.01 : 1);
  std::vector<double> scores(points.rows());
  scorer.Score(points, scores);
  for (size_t i = 0; i < points.rows(); ++i) {
    const double exact = scorer.ScoreExactly(points[i]);
    ASSERT_NEAR(twin.ScoreExactly(points[i]), exact, reduced.error) << i;
    ASSERT_EQ(scores[i] > 0, exact > 0) << i;
  }
}

TEST(Svm, AttacksScoreHigherWhicheverClassComesFirst) {
  Random random(1, "rows");
  Evidence rows = MakeEvidence(Regime::kOld, 200, random);
  for (const bool attacks_first : {true, false}) {
    std::ranges::stable_partition(rows,
                                  [&](const auto& row) { return IsAttack(row) == attacks_first; });
    const std::vector<double> scores = ScoresOf(TrainMember(rows, {"svm"}, 1).value(), rows);
    int right = 0;
    for (size_t i = 0; i < rows.size(); ++i) right += (scores[i] > 0) == IsAttack(rows[i]) ? 1 : 0;
    EXPECT_GT(right, 190);
  }
}

TEST(Svm, RefusesOneClass) {
  Random random(1, "rows");
  EXPECT_THAT(TrainMember(MakeEvidence(Regime::kOld, 50, random, true, 0), {"svm"}, 1),
              FailsWith("50 benign and 0 attack"));
}

TEST(Svm, AWeightIsTheSameAsRepeatingTheRow) {
  Random random(1, "rows");
  Evidence weighted = MakeEvidence(Regime::kOld, 100, random);
  Evidence repeated = weighted;
  for (size_t i = 0; i < 10; ++i) {
    weighted[i].set_weight(4);
    repeated.insert(repeated.end(), 3, Evidence(repeated)[i]);
  }
  EXPECT_THAT(ScoresOf(TrainMember(weighted, {"svm"}, 1).value(), weighted),
              testing::Pointwise(testing::DoubleNear(5e-3),
                                 ScoresOf(TrainMember(repeated, {"svm"}, 1).value(), weighted)));
}

TEST(Svm, ConstantMissingAndHugeValuesNeverGiveNan) {
  Random random(1, "rows");
  Evidence rows = MakeEvidence(Regime::kOld, 100, random);
  for (internal::EvidenceRow& row : rows) {
    row.set_numbers(1, 0.1);
    row.set_numbers(2, NAN);
  }
  const internal::Member member = TrainMember(rows, {"svm"}, 1).value();
  EXPECT_EQ(member.preprocessing().scale(1), 1);
  rows[0].set_numbers(0, 1e308);
  rows[1].set_numbers(0, -HUGE_VAL);
  rows[2].set_categories(0, CategoryOf("never seen"));
  for (const double score : ScoresOf(member, rows)) ASSERT_TRUE(std::isfinite(score));
}

TEST(Svm, TwoTrainingsAtOnceGiveTheSameBytesAsOneAlone) {
  Random random(1, "rows");
  const Evidence rows = MakeEvidence(Regime::kOld, 200, random);
  const auto train = [&] { return TrainMember(rows, {"svm", true}, 7)->SerializeAsString(); };
  const std::string alone = train();
  auto other = std::async(std::launch::async, train);
  EXPECT_EQ(train(), alone);
  EXPECT_EQ(other.get(), alone);
}

TEST(Calibration, RecoversTheCurveThatMadeTheLabels) {
  Random random(1, "scores");
  std::vector<double> scores(20'000);
  Evidence rows(scores.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    scores[i] = random.Normal();
    rows[i].set_label(random.Unit() < 1 / (1 + std::exp(-(3 * scores[i] - 1))) ? v1::LABEL_ATTACK
                                                                               : v1::LABEL_BENIGN);
  }
  const internal::Calibration fit = FitCalibration(scores, rows);
  EXPECT_NEAR(fit.slope(), 3, 0.15);
  EXPECT_NEAR(fit.intercept(), -1, 0.08);
}

}  // namespace
}  // namespace driftgate
