// Tests that look at a probe once. `lcb` takes a normal lower confidence bound on the mean gain. On
// a small probe that errs more often than its level says, so it certifies nothing. `mcnemar` is the
// one-sided exact binomial test on the flows where just one model is right.
#pragma once

#include <algorithm>

#include <fmt/core.h>
#include <boost/math/distributions/binomial.hpp>
#include <boost/math/distributions/normal.hpp>

#include "lib/base/statistics.h"
#include "lib/gate/gate.h"

namespace driftgate {

inline v1::Decision DecideLcb(const GateEvidence& look) {
  const std::vector<double> gains = Gains(look.outcomes);
  const double z = quantile(complement(boost::math::normal(), look.alpha));
  const double lower = gains.size() < 2 ? -1 : Mean(gains) - z * StandardError(gains);
  v1::Decision decision = MakeDecision(
      lower > 0 ? v1::RULING_COMMIT : v1::RULING_REJECT,
      fmt::format("the lower confidence bound on the gain is {:+.1f} points on {} probe flows",
                  100 * lower, gains.size()));
  decision.set_lower_bound(lower);
  return decision;
}

inline double McNemarPValue(std::span<const double> gains) {
  const auto wins = static_cast<double>(std::ranges::count(gains, 1));
  const auto losses = static_cast<double>(std::ranges::count(gains, -1));
  return wins == 0 ? 1 : cdf(boost::math::binomial(wins + losses, 0.5), losses);
}

inline v1::Decision DecideMcNemar(const GateEvidence& look) {
  const std::vector<double> gains = Gains(look.outcomes);
  const double p = McNemarPValue(gains);
  v1::Decision decision = MakeDecision(
      p <= look.alpha ? v1::RULING_COMMIT : v1::RULING_REJECT,
      fmt::format("only the challenger is right on {} probe flows and only the incumbent on {}: "
                  "p = {:.3g} against a level of {:.3g}",
                  std::ranges::count(gains, 1), std::ranges::count(gains, -1), p, look.alpha));
  decision.set_p_value(p);
  // The test assumes a size that was fixed beforehand, and a wait for a missing class is not.
  decision.set_certified(p <= look.alpha && std::ssize(gains) <= look.size);
  return decision;
}

inline constexpr Gate kLcbGate{.needs = {EvidenceKind::kProbe}, .alpha = 0.10, .decide = DecideLcb};
inline constexpr Gate kMcNemarGate{
    .needs = {EvidenceKind::kProbe}, .alpha = 0.05, .decide = DecideMcNemar};

}  // namespace driftgate
