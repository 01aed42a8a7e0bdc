#pragma once

#include <algorithm>
#include <cstdint>
#include <numbers>

#include "lib/adapt/options.h"
#include "lib/gate/gate.h"

namespace driftgate {

// Gives each probe its error level. With `gate.lifetime_alpha`, the levels of all probes ever made
// add up to at most that.
struct ErrorBudget {
  // The probes that have had a share, and those shares together.
  int64_t probes = 0;
  double spent = 0;

  // 0 once the budget is used up.
  double NextLevel(const Gate& gate, const GateOptions& options) const {
    const double budget = options.lifetime_alpha;
    if (budget == 0) return options.alpha != 0 ? options.alpha : gate.alpha;
    const double root = std::numbers::pi * static_cast<double>(probes + 1);
    const double share = options.lifetime_spending == "bonferroni"
                             ? budget / options.lifetime_proposals
                             : 6 * budget / (root * root);
    // The settings may have changed since the earlier shares were given.
    const double left = budget - spent;
    return left < 1e-9 * budget ? 0 : std::min(share, left);
  }

  double Take(const Gate& gate, const GateOptions& options) {
    const double level = NextLevel(gate, options);
    if (options.lifetime_alpha == 0) return level;
    ++probes;
    spent += level;
    return level;
  }

  bool IsUsedUp(const Gate& gate, const GateOptions& options) const {
    return gate.alpha > 0 && NextLevel(gate, options) == 0;
  }
};

}  // namespace driftgate
