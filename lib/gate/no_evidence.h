// Gates that look at nothing: one commits every challenger, the other leaves each to an operator.
#pragma once

#include <fmt/core.h>

#include "lib/gate/gate.h"

namespace driftgate {

inline constexpr Gate kAlwaysGate{.decide = [](const GateEvidence& evidence) {
  return MakeDecision(v1::RULING_COMMIT, fmt::format("the {} policy has no gate", evidence.policy));
}};

inline constexpr Gate kOperatorGate{.decide = [](const GateEvidence& evidence) {
  return MakeDecision(v1::RULING_REFER,
                      fmt::format("the {} policy commits nothing by itself", evidence.policy));
}};

}  // namespace driftgate
