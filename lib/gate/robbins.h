// Robbins's normal-mixture confidence sequence (1970) on the mean gain, tightest near the planned
// probe size. It holds at every look at once, but ignores the variance and so is conservative.
#pragma once

#include <cmath>

#include <fmt/core.h>

#include "lib/base/statistics.h"
#include "lib/gate/gate.h"

namespace driftgate {

inline double RobbinsLowerBound(std::span<const double> gains, double alpha, int planned_size) {
  const auto n = static_cast<double>(gains.size());
  const double r = 1.0 / planned_size;
  return Mean(gains) -
         std::sqrt(2 * (n * r + 1) / (n * n * r) * std::log(std::sqrt(n * r + 1) / alpha));
}

inline v1::Decision DecideRobbins(const GateEvidence& look) {
  const double lower = RobbinsLowerBound(Gains(look.outcomes), look.alpha, look.size);
  v1::Decision decision =
      MakeDecision(lower > 0 ? v1::RULING_COMMIT : v1::RULING_UNDECIDED,
                   fmt::format("the challenger gains at least {:+.1f} points on {} probe flows, "
                               "with a chance of error of {:.3g}",
                               100 * lower, look.outcomes.size(), look.alpha),
                   /*certified=*/lower > 0);
  decision.set_lower_bound(lower);
  return decision;
}

inline constexpr Gate kRobbinsGate{
    .needs = {EvidenceKind::kProbe, Looks::kEachBlock}, .alpha = 0.10, .decide = DecideRobbins};

}  // namespace driftgate
