// The list of sensors in a coordinator's status, which must not grow with the fleet.
#pragma once

#include "driftgate/v1/status.pb.h"

namespace driftgate {

inline constexpr int kSensorsListed = 50;

// Sets the totals from the whole list.
void SumUpSensors(v1::FleetStatus& fleet);

// Keeps kSensorsListed of them, still by name: those in trouble, then canaries, then the busiest.
void ShortenSensorList(v1::FleetStatus& fleet);

}  // namespace driftgate
