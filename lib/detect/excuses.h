#pragma once

#include "lib/detect/detector.h"

namespace driftgate {

// If a role of the flow's client in `network.assets` explains the finding, makes it `info` and has
// its summary say why.
void Excuse(const Kind& kind, const Connection& flow, const DetectionOptions& options,
            Finding& finding);

}  // namespace driftgate
