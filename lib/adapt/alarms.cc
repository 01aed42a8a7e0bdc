#include "lib/adapt/alarms.h"

#include "lib/base/random.h"
#include "lib/flow/window.h"

namespace driftgate {

FeatureRows MonitoredFlows(const internal::Window& window, int64_t number,
                           const ControllerOptions& options) {
  const auto& flows = SampleOf(window, internal::SAMPLE_KIND_ALL).flows();
  Random random(options.seed, "monitor", number);
  Evidence rows;
  for (const size_t i : random.Choose(options.monitor.sample_flows, flows.size()))
    rows.push_back(ToEvidence(flows[static_cast<int>(i)]));
  return FeaturesOf(rows);
}

void CountReading(const v1::DriftReading& reading, int64_t number, internal::TriggerState& run) {
  run.set_alarms_in_a_row(reading.alarm() ? run.alarms_in_a_row() + 1 : 0);
  if (!reading.alarm()) run.set_same_drift(false);
  if (run.alarms_in_a_row() == 1) run.set_first_alarm_window(number);
  *run.mutable_last_reading() = reading;
}

}  // namespace driftgate
