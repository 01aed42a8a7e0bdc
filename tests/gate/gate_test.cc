#include "lib/base/random.h"
#include "lib/gate/bernstein.h"
#include "lib/gate/fixed_sample.h"
#include "lib/gate/label_free.h"
#include "lib/gate/point.h"
#include "lib/gate/robbins.h"
#include "tests/support/testing.h"

namespace driftgate {
namespace {

using Decide = v1::Decision (*)(const GateEvidence&);

v1::Ruling Rule(Decide decide, const std::vector<ProbeOutcome>& outcomes, double margin = 0) {
  return decide({outcomes, 0.1, 32, margin}).ruling();
}

TEST(Bounds, MatchTheReferenceValues) {
  SKIP_WITHOUT_TEST_DATA();
  const Json reference = ReferenceValues("gates.json");
  for (const Json& sequence : reference["sequences"]) {
    const auto gains = sequence["differences"].get<std::vector<double>>();
    const double alpha = sequence["alpha"];
    for (size_t i = 0; i < sequence["looks"].size(); ++i) {
      const auto seen = std::span(gains).first(sequence["looks"][i].get<size_t>());
      EXPECT_NEAR(RobbinsLowerBound(seen, alpha, gains.size()),
                  sequence["robbins_lower"][i].get<double>(), 1e-9);
      EXPECT_NEAR(BernsteinLowerBound(seen, alpha), sequence["bernstein_lower"][i].get<double>(),
                  1e-9);
      EXPECT_NEAR(BernsteinUpperBound(seen, alpha), sequence["bernstein_upper"][i].get<double>(),
                  1e-9);
    }
    EXPECT_NEAR(McNemarPValue(gains), sequence["mcnemar_p"].get<double>(), 1e-9);
  }
  const Json& label_free = reference["label_free"];
  ModelView view{.validation_probabilities = label_free["validation_probability"],
                 .window_probabilities = label_free["window_probability"]};
  for (const Json& label : label_free["validation_labels"])
    view.validation_attacks.push_back(label == 1);
  EXPECT_NEAR(AtcAccuracy(view), label_free["atc"].get<double>(), 1e-9);
  EXPECT_NEAR(DocAccuracy(view), label_free["doc"].get<double>(), 1e-9);
}

TEST(Point, GoesByBalancedAccuracy) {
  // The challenger catches the one attack at the cost of two false alerts in nine.
  std::vector<ProbeOutcome> outcomes(7, {false, true, true});
  outcomes.insert(outcomes.end(),
                  {{false, true, false}, {false, true, false}, {true, false, true}});
  EXPECT_EQ(Rule(DecidePoint, outcomes), v1::RULING_COMMIT);
  EXPECT_EQ(Rule(DecidePoint, outcomes, 0.4), v1::RULING_REJECT);
  outcomes.pop_back();
  EXPECT_EQ(Rule(DecidePoint, outcomes), v1::RULING_REJECT);
}

TEST(Point, CommitsATieWhichStrictRejects) {
  const std::vector<ProbeOutcome> tie = {{true, true, false},   {true, true, true},
                                         {true, true, true},    {false, false, true},
                                         {false, false, false}, {false, true, true}};
  EXPECT_EQ(Rule(DecidePoint, tie), v1::RULING_COMMIT);
  EXPECT_EQ(Rule(DecideStrict, tie), v1::RULING_REJECT);
}

TEST(Disagreement, CommitsFromFifteenPercent) {
  const ModelView incumbent{.window_alerts = std::vector<bool>(20)};
  ModelView challenger = incumbent;
  challenger.window_alerts[0] = challenger.window_alerts[1] = true;
  EXPECT_EQ(DecideDisagreement({.incumbent = incumbent, .challenger = challenger}).ruling(),
            v1::RULING_REJECT);
  challenger.window_alerts[2] = true;
  EXPECT_EQ(DecideDisagreement({.incumbent = incumbent, .challenger = challenger}).ruling(),
            v1::RULING_COMMIT);
}

struct RiskControlled {
  const char* name;
  Decide decide;
  double alpha;
  // Whether it is looked at after each block, and stopped at the first commit.
  bool sequential;
};

// The chances that only the challenger, and that only the incumbent, is right.
struct Odds {
  double win;
  double loss;
};

class ErrorRateTest : public testing::TestWithParam<RiskControlled> {
 protected:
  static constexpr int kProbeSize = 256;

  static double CommitRate(Odds benign, Odds attack, int trials) {
    const RiskControlled& gate = GetParam();
    Random random(1, gate.name);
    int commits = 0;
    for (int trial = 0; trial < trials; ++trial) {
      std::vector<ProbeOutcome> outcomes;
      v1::Ruling ruling = v1::RULING_UNDECIDED;
      while (outcomes.size() < kProbeSize && ruling == v1::RULING_UNDECIDED) {
        const bool is_attack = random.Unit() < 0.5;
        const Odds& odds = is_attack ? attack : benign;
        const double draw = random.Unit();
        outcomes.push_back({is_attack, draw >= odds.win, draw < 1 - odds.loss});
        if (outcomes.size() % (gate.sequential ? 16 : kProbeSize) != 0) continue;
        ruling = gate.decide({outcomes, gate.alpha, kProbeSize, 0}).ruling();
      }
      commits += ruling == v1::RULING_COMMIT ? 1 : 0;
    }
    return static_cast<double>(commits) / trials;
  }
};

TEST_P(ErrorRateTest, CommitsAnEqualChallengerNoMoreOftenThanItsLevel) {
  for (const auto& [benign, attack] :
       {std::pair(Odds{0.02, 0.02}, Odds{0.02, 0.02}), std::pair(Odds{0.5, 0.5}, Odds{0.5, 0.5}),
        std::pair(Odds{0.3, 0}, Odds{0, 0.3})}) {
    const double rate = CommitRate(benign, attack, 600);
    fmt::print("{} at level {}: {:.3f} false commits\n", GetParam().name, GetParam().alpha, rate);
    EXPECT_LE(rate, GetParam().alpha);
  }
}

TEST_P(ErrorRateTest, CommitsAClearlyBetterChallenger) {
  EXPECT_GE(CommitRate({0.4, 0.02}, {0.4, 0.02}, 100), 0.95);
}

TEST_P(ErrorRateTest, NeverCommitsAClearlyWorseOne) {
  EXPECT_EQ(CommitRate({0.02, 0.4}, {0.02, 0.4}, 100), 0);
}

// Works out the chance exactly, over every way that a short probe can come out.
TEST_P(ErrorRateTest, CertifiesAnEqualChallengerNoMoreOftenThanAnyLevelOnATinyProbe) {
  for (const int size : {2, 3, 5, 8}) {
    for (const double alpha : {0.01, 0.1, 0.5}) {
      int certified = 0;
      for (int wins = 0; wins < 1 << size; ++wins) {
        std::vector<ProbeOutcome> outcomes;
        bool found = false;
        for (int i = 0; i < size; ++i) {
          const bool win = (wins >> i & 1) == 1;
          outcomes.push_back({i % 2 == 0, !win, win});
          if (GetParam().sequential || i + 1 == size)
            found = found || GetParam().decide({outcomes, alpha, size, 0}).certified();
        }
        certified += found ? 1 : 0;
      }
      EXPECT_LE(certified, alpha * (1 << size)) << size << " labels at level " << alpha;
    }
  }
}

TEST(McNemar, DoesNotCertifyAProbeThatWasExtendedForAMissingClass) {
  const std::vector<ProbeOutcome> wins(12, {true, false, true});
  EXPECT_TRUE(DecideMcNemar({wins, 0.05, 12, 0}).certified());
  EXPECT_FALSE(DecideMcNemar({wins, 0.05, 8, 0}).certified());
  EXPECT_EQ(DecideMcNemar({wins, 0.05, 8, 0}).ruling(), v1::RULING_COMMIT);
}

INSTANTIATE_TEST_SUITE_P(Gates, ErrorRateTest,
                         testing::Values(RiskControlled{"lcb", DecideLcb, 0.10, false},
                                         RiskControlled{"mcnemar", DecideMcNemar, 0.05, false},
                                         RiskControlled{"robbins", DecideRobbins, 0.10, true},
                                         RiskControlled{"bernstein", DecideBernstein, 0.10, true},
                                         RiskControlled{"vbc_sg", DecideVbcSg, 0.10, true}),
                         [](const auto& gate) { return gate.param.name; });

}  // namespace
}  // namespace driftgate
