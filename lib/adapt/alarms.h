// The steps of monitoring that the controller shares with a fleet's monitors of single sensors.
#pragma once

#include <cstdint>

#include "driftgate/internal/state.pb.h"
#include "lib/adapt/options.h"

namespace driftgate {

// The part of window `number` that a monitor is shown.
FeatureRows MonitoredFlows(const internal::Window& window, int64_t number,
                           const ControllerOptions& options);

// Lengthens or ends a run of alarms with the reading of window `number`.
void CountReading(const v1::DriftReading& reading, int64_t number, internal::TriggerState& run);

}  // namespace driftgate
