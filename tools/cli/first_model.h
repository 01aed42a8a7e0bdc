#pragma once

#include <cstdint>
#include <limits>

#include "lib/adapt/collector.h"
#include "lib/model/model.h"
#include "tools/cli/flow_input.h"

namespace driftgate {

// Samples the next `limit` flows of an open input, or all. Fails if they lack a class.
absl::StatusOr<FirstEvidence> CollectBothClasses(
    FlowInput& input, const ControllerOptions& options,
    int64_t limit = std::numeric_limits<int64_t>::max());
// Trains on them.
absl::StatusOr<ModelPtr> TrainOnInput(FlowInput& input, const ControllerOptions& options,
                                      int64_t limit = std::numeric_limits<int64_t>::max());

}  // namespace driftgate
