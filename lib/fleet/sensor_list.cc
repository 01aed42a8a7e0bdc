#include "lib/fleet/sensor_list.h"

#include <algorithm>
#include <tuple>

namespace driftgate {
namespace {

bool IsInTrouble(const v1::SensorStatus& sensor) {
  return !sensor.in_contact() || !sensor.report().refusal().empty() ||
         !sensor.report().problem().empty() || !sensor.received().refusal().empty();
}

}  // namespace

void SumUpSensors(v1::FleetStatus& fleet) {
  v1::FleetTotals& totals = *fleet.mutable_totals() = {};
  totals.set_sensors(fleet.sensors_size());
  for (const v1::SensorStatus& sensor : fleet.sensors()) {
    totals.set_in_trouble(totals.in_trouble() + (IsInTrouble(sensor) ? 1 : 0));
    if (!sensor.in_contact()) continue;
    totals.set_in_contact(totals.in_contact() + 1);
    totals.set_flows_per_second(totals.flows_per_second() + sensor.report().flows_per_second());
  }
}

void ShortenSensorList(v1::FleetStatus& fleet) {
  auto& sensors = *fleet.mutable_sensors();
  if (sensors.size() <= kSensorsListed) return;
  const auto rank = [](const v1::SensorStatus* sensor) {
    return std::tuple(IsInTrouble(*sensor), sensor->canary(), sensor->received().flows());
  };
  const auto first = sensors.pointer_begin();
  std::stable_sort(first, sensors.pointer_end(),
                   [&](const auto* one, const auto* other) { return rank(one) > rank(other); });
  std::sort(first, first + kSensorsListed,
            [](const auto* one, const auto* other) { return one->name() < other->name(); });
  sensors.DeleteSubrange(kSensorsListed, sensors.size() - kSensorsListed);
}

}  // namespace driftgate
