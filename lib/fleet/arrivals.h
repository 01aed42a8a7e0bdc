// Storing what a fleet's sensors send.
#pragma once

#include <string>

#include "driftgate/internal/fleet.pb.h"
#include "lib/fleet/sensor_monitors.h"
#include "lib/labels/tables.h"

namespace driftgate {

// Counts the window to its sensor and judges it for drift. Returns the event for the controller,
// which must take it in the same transaction. Fails with AlreadyExists if it has come before.
absl::StatusOr<WindowClosed> AdmitWindow(internal::Window window, const Controller& controller,
                                         SensorMonitors& monitors, const WindowTable& windows,
                                         SensorTable& sensors, Time now);

// Counts findings to their sensor, and lets its signature hits label flows. The alerts and reports
// are for the caller to store, in the same transaction. Fails with AlreadyExists if they have come
// before. `schema` may be null.
absl::Status AdmitFindings(internal::Findings& findings, const std::string& sensor,
                           const v1::FeatureSchema* schema, LabelTables& tables,
                           SensorTable& sensors, Time now);

}  // namespace driftgate
