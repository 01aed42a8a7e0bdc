// The point estimate: commit if the challenger's balanced accuracy on the probe reaches the
// incumbent's plus a margin. `strict` rejects a tie. Neither bounds its errors.
#pragma once

#include <fmt/core.h>

#include "lib/gate/gate.h"

namespace driftgate {

inline v1::Decision CompareEstimates(const GateEvidence& look, bool tie_commits) {
  v1::Decision decision;
  Tally(look.outcomes, decision);
  const double needed = decision.incumbent_accuracy() + look.margin;
  const double reached = decision.challenger_accuracy();
  decision.set_ruling(reached > needed || (reached == needed && tie_commits) ? v1::RULING_COMMIT
                                                                             : v1::RULING_REJECT);
  decision.set_reason(fmt::format(
      "the challenger's {} on {} probe flows is {:.1f}% against the incumbent's {:.1f}%{}",
      decision.benign() > 0 && decision.attack() > 0 ? "balanced accuracy" : "accuracy",
      look.outcomes.size(), 100 * reached, 100 * decision.incumbent_accuracy(),
      look.margin == 0 ? "" : fmt::format(", with a margin of {:.1f} points", 100 * look.margin)));
  return decision;
}

inline v1::Decision DecidePoint(const GateEvidence& look) { return CompareEstimates(look, true); }

inline v1::Decision DecideStrict(const GateEvidence& look) { return CompareEstimates(look, false); }

inline constexpr Gate kPointGate{.needs = {EvidenceKind::kProbe}, .decide = DecidePoint};
inline constexpr Gate kStrictGate{.needs = {EvidenceKind::kProbe}, .decide = DecideStrict};
inline constexpr Gate kHoldoutGate{.needs = {EvidenceKind::kHoldout}, .decide = DecidePoint};

}  // namespace driftgate
