// The predictable empirical-Bernstein confidence sequence (Waudby-Smith and Ramdas 2024), which
// holds at every look at once and tightens when the two models mostly agree. `bernstein` bounds the
// mean gain; `vbc-sg` bounds it in each class, and so the gain in balanced accuracy. Both commit
// above zero, reject below it and are otherwise undecided.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include <fmt/core.h>

#include "lib/gate/gate.h"

namespace driftgate {

inline v1::Decision DecideByInterval(double lower, double upper, const GateEvidence& look) {
  const v1::Ruling ruling = lower > 0   ? v1::RULING_COMMIT
                            : upper < 0 ? v1::RULING_REJECT
                                        : v1::RULING_UNDECIDED;
  v1::Decision decision =
      MakeDecision(ruling,
                   fmt::format("the challenger gains between {:+.1f} and {:+.1f} points on {} "
                               "probe flows, with a chance of error of {:.3g}",
                               100 * lower, 100 * upper, look.outcomes.size(), look.alpha),
                   /*certified=*/lower > 0);
  decision.set_lower_bound(lower);
  decision.set_upper_bound(upper);
  return decision;
}

// `gains` lie in [-1, 1].
inline double BernsteinLowerBound(std::span<const double> gains, double alpha) {
  if (gains.empty()) return -1;
  const double surprise = std::log(1 / alpha);
  // Each starts with one imagined observation, and bets use only what came before.
  double sum = 0.5;
  double squares = 0.25;
  double winnings = 0;
  double stakes = 0;
  double i = 0;
  for (const double gain : gains) {
    ++i;
    const double x = (gain + 1) / 2;
    const double error = (x - sum / i) * (x - sum / i);
    const double bet = std::min(0.75, std::sqrt(2 * surprise / (squares * std::log(i + 1))));
    winnings += bet * x - (-std::log1p(-bet) - bet) * error;
    stakes += bet;
    sum += x;
    squares += error;
  }
  return 2 * (winnings - surprise) / stakes - 1;
}

inline double BernsteinUpperBound(std::span<const double> gains, double alpha) {
  std::vector<double> losses(gains.size());
  std::ranges::transform(gains, losses.begin(), std::negate());
  return -BernsteinLowerBound(losses, alpha);
}

inline v1::Decision DecideBernstein(const GateEvidence& look) {
  const std::vector<double> gains = Gains(look.outcomes);
  return DecideByInterval(BernsteinLowerBound(gains, look.alpha / 2),
                          BernsteinUpperBound(gains, look.alpha / 2), look);
}

inline v1::Decision DecideVbcSg(const GateEvidence& look) {
  std::array<std::vector<double>, 2> by_class;
  for (const ProbeOutcome& outcome : look.outcomes) {
    by_class[outcome.attack ? 1 : 0].push_back(outcome.gain());
  }
  double lower = 0;
  double upper = 0;
  for (const std::vector<double>& gains : by_class) {
    lower += BernsteinLowerBound(gains, look.alpha / 4) / 2;
    upper += BernsteinUpperBound(gains, look.alpha / 4) / 2;
  }
  return DecideByInterval(lower, upper, look);
}

inline constexpr Gate kBernsteinGate{
    .needs = {EvidenceKind::kProbe, Looks::kEachBlockAndLaterWindows},
    .alpha = 0.10,
    .decide = DecideBernstein};
inline constexpr Gate kVbcSgGate{
    .needs = kBernsteinGate.needs, .alpha = 0.10, .decide = DecideVbcSg};

}  // namespace driftgate
