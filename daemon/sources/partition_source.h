#pragma once

#include <memory>

#include "lib/fleet/options.h"
#include "lib/flow/live_source.h"

namespace driftgate {

// One partition of the flows that are published to a fleet. It connects when it is first polled. A
// message is acknowledged once all that its flows brought about is on disk.
std::unique_ptr<LiveSource> OpenPartition(const FleetOptions& options, int partition,
                                          const v1::FeatureSchema& schema,
                                          std::string_view checkpoint, ReadReport& report);

}  // namespace driftgate
