// The contested probe on a stream of contested flows, whose sides fill by chance.
#include "lib/gate/contested.h"

#include "lib/base/random.h"
#include "tests/support/testing.h"

namespace driftgate {
namespace {

struct ContestedStream {
  // The chance that a contested flow is the challenger's, and each side's share of attacks.
  double challenger_share;
  double challenger_attacks;
  double incumbent_attacks;
  int flows_per_window;
};

// Splits the flows between the sides so that neither model gains.
ContestedStream EqualModels(double miss_cost, double challenger_attacks, double incumbent_attacks,
                            int flows_per_window) {
  const double challenger_worth = (1 + miss_cost) * challenger_attacks - 1;
  const double incumbent_worth = (1 + miss_cost) * incumbent_attacks - 1;
  return {incumbent_worth / (challenger_worth + incumbent_worth), challenger_attacks,
          incumbent_attacks, flows_per_window};
}

bool CertifiesAGain(const ContestedStream& stream, const ContestRules& rules, Random& random) {
  const uint64_t seed = random.Below(SIZE_MAX);
  v1::ContestedProbe probe;
  std::vector<v1::Label> labels;
  for (int flows = 0; flows < 2 * rules.cap; flows += stream.flows_per_window) {
    for (int i = 0; i < stream.flows_per_window; ++i) {
      v1::ContestedSide& side = random.Unit() < stream.challenger_share
                                    ? *probe.mutable_challenger_only()
                                    : *probe.mutable_incumbent_only();
      side.set_flows(side.flows() + 1);
      side.set_sampled(side.flows());
    }
    while (PickContested(rules, /*patient=*/true, seed, probe)) {
      while (std::ssize(labels) < probe.picks_size()) {
        const double attacks = probe.picks(static_cast<int>(labels.size()))
                                   ? stream.challenger_attacks
                                   : stream.incumbent_attacks;
        labels.push_back(random.Unit() < attacks ? v1::LABEL_ATTACK : v1::LABEL_BENIGN);
      }
      const v1::Decision decision = DecideContested(rules, probe, labels, /*is_over=*/false);
      if (decision.ruling() != v1::RULING_UNDECIDED)
        return decision.ruling() == v1::RULING_COMMIT && decision.certified();
    }
  }
  return false;
}

double CertificateRate(const ContestedStream& stream, const ContestRules& rules, int trials) {
  Random random(1, "stream");
  int certified = 0;
  for (int trial = 0; trial < trials; ++trial)
    certified += CertifiesAGain(stream, rules, random) ? 1 : 0;
  return static_cast<double>(certified) / trials;
}

TEST(ContestedErrorRate, CertifiesAnEqualChallengerNoMoreOftenThanItsLevelOnLittleTraffic) {
  constexpr ContestMode kSequential = ContestMode::kSequential;
  constexpr ContestMode kCertified = ContestMode::kCertified;
  for (const auto& [stream, rules] : std::vector<std::pair<ContestedStream, ContestRules>>{
           // The default settings, with a few attacks that only the incumbent would catch.
           {EqualModels(20, 0.2, 1, 4), {kSequential, 20, 0.05, 48, 16}},
           {EqualModels(99, 0.04, 1, 48), {kSequential, 99, 0.05, 48, 16}},
           {EqualModels(20, 1, 1, 1), {kSequential, 20, 0.05, 48, 2}},
           {EqualModels(20, 1, 1, 1), {kCertified, 20, 0.5, 2, 2}},
           {EqualModels(1, 0, 0, 16), {kCertified, 1, 0.05, 300, 16}},
           {EqualModels(3, 0.5, 1, 16), {kCertified, 3, 0.2, 300, 16}}}) {
    const double rate = CertificateRate(stream, rules, 200);
    fmt::print("miss cost {}, cap {}, block {}, level {}: {:.3f} false certificates\n",
               rules.miss_cost, rules.cap, rules.block, rules.alpha, rate);
    EXPECT_LE(rate, rules.alpha);
  }
}

TEST(ContestedErrorRate, CertifiesAChallengerThatCatchesANewAttackOnOneBlockOfFlows) {
  EXPECT_EQ(CertificateRate({1, 1, 0, 16}, {}, 3), 1);
  EXPECT_GE(CertificateRate({0.99, 0.6, 0, 96}, {}, 20), 0.75);
}

TEST(ContestedErrorRate, CertifiesAChallengerThatOnlyRemovesFalseAlertsWithin200Labels) {
  EXPECT_EQ(CertificateRate({0, 0, 0, 400}, {.mode = ContestMode::kCertified, .cap = 200}, 1), 1);
}

}  // namespace
}  // namespace driftgate
