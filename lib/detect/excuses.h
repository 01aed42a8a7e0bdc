#pragma once

#include "lib/detect/detector.h"
#include "lib/intel/assets.h"

namespace driftgate {

// In `network.assets`.
bool HasRole(const DetectionOptions& options, const IpAddress& host, HostRole role);

// If a role of the flow's client explains the finding, makes it `info` and has
// its summary say why.
void Excuse(const Kind& kind, const Connection& flow, const DetectionOptions& options,
            Finding& finding);

}  // namespace driftgate
