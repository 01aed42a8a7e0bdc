// Reasons not to serve a challenger, whatever its probe says. Each gives the reason, if there is
// one.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "driftgate/v1/proposal.pb.h"
#include "lib/adapt/options.h"
#include "lib/model/deployment.h"

namespace driftgate {

// The two models that a gate compares.
struct Contest {
  VersionedModel incumbent;
  VersionedModel challenger;
};

// It scores too slowly, or has forgotten past attacks. Neither costs a label.
std::optional<std::string> VetoBeforeProbe(const GateOptions& options, const Contest& models,
                                           const Evidence& past_attacks);

// It would raise too many alerts. `labels` are those of the probe's first picks.
std::optional<std::string> VetoOnVolume(const GateOptions& options, const v1::ContestedProbe& probe,
                                        std::span<const v1::Label> labels);

void ApplyVeto(const std::string& reason, v1::Decision& decision);

// Rejects a challenger that was built from less than the incumbent, unless its gain is certified.
void ApplyAudit(const v1::Audit& audit, v1::Decision& decision);

}  // namespace driftgate
