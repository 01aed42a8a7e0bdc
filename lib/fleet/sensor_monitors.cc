#include "lib/fleet/sensor_monitors.h"

#include "lib/adapt/alarms.h"
#include "lib/drift/profile.h"
#include "lib/history/draws.h"

namespace driftgate {

SensorDrift SensorMonitors::Judge(const internal::Window& window, const Controller& controller,
                                  internal::SensorRecord& record, const WindowTable& windows,
                                  SensorTable& sensors, Time now) {
  const Time traffic_end = window.has_end() ? FromProto(window.end()) : now;
  if (!record.has_traffic_start() || traffic_end < FromProto(record.traffic_start()))
    *record.mutable_traffic_start() = ToProto(traffic_end);
  if (!controller.incumbent() || controller.monitor().compare_with == nullptr) return {};

  const internal::ControllerState& state = controller.state();
  internal::TriggerState& run = *record.mutable_trigger();
  if (record.baseline_epoch() != state.baseline_epoch()) {
    if (record.drift_window() != 0) Renew(controller, traffic_end, record, windows, sensors);
    record.set_baseline_epoch(state.baseline_epoch());
  }
  if (run.cooldown_until_window() != state.trigger().cooldown_until_window()) {
    run.set_cooldown_until_window(state.trigger().cooldown_until_window());
    run.set_alarms_in_a_row(0);
  }
  if (MonitorOf(record, controller, sensors) == nullptr) {
    const auto first = windows.RetainedOf(record.name(), 0, Time::min(), kWindowsInReach);
    if (first.size() < kWindowsToLearn || !Learn(first, controller, record, windows, sensors))
      return {};
  }

  const Monitor& monitor = *MonitorOf(record, controller, sensors);
  const int64_t number = state.windows() + 1;
  const FeatureRows flows = MonitoredFlows(window, number, controller.options());
  std::optional<v1::DriftReading> reading = monitor.detector->Judge(flows);
  if (!reading) return {.run = run};
  if (reading->alarm()) NameMovedFeatures(monitor.profiles, *controller.schema(), flows, *reading);
  CountReading(*reading, number, run);
  if (run.alarms_in_a_row() >= controller.options().monitor.alarms)
    record.set_drift_window(run.first_alarm_window());
  return {std::move(reading), run};
}

void SensorMonitors::Prune(const SensorTable& sensors) {
  std::map<std::string, Monitor> known;
  for (const internal::SensorRecord& record : sensors.List())
    known.insert(monitors_.extract(record.name()));
  monitors_ = std::move(known);
}

// The new reference comes from the sensor's last day or, until it has one, from its windows since
// the drift began.
void SensorMonitors::Renew(const Controller& controller, Time traffic_end,
                           internal::SensorRecord& record, const WindowTable& windows,
                           SensorTable& sensors) {
  const Time span_start = traffic_end - controller.options().baseline_span;
  const bool spans = FromProto(record.traffic_start()) <= span_start;
  const std::vector<RetainedWindow> sampled =
      windows.RetainedOf(record.name(), spans ? 0 : record.drift_window(),
                         spans ? span_start : Time::min(), kWindowsInReach);
  if (!Learn(sampled, controller, record, windows, sensors)) return;
  record.mutable_trigger()->set_same_drift(spans);
}

bool SensorMonitors::Learn(const std::vector<RetainedWindow>& sampled, const Controller& controller,
                           internal::SensorRecord& record, const WindowTable& windows,
                           SensorTable& sensors) {
  const ControllerOptions& options = controller.options();
  const int64_t number = controller.state().windows() + 1;
  const TrafficSample traffic = DrawTraffic(sampled, options.monitor.reference_flows, windows,
                                            Random(options.seed, "baseline", number));
  if (traffic.empty()) return false;
  sensors.PutReference(record.name(), MakeBaseline(controller.baseline().projection(), traffic));
  monitors_.erase(record.name());
  record.set_reference_window(number);
  record.clear_drift_window();
  record.mutable_trigger()->set_alarms_in_a_row(0);
  return true;
}

const SensorMonitors::Monitor* SensorMonitors::MonitorOf(const internal::SensorRecord& record,
                                                         const Controller& controller,
                                                         const SensorTable& sensors) {
  if (const auto known = monitors_.find(record.name());
      known != monitors_.end() && known->second.reference_window == record.reference_window())
    return &known->second;
  std::optional<internal::Baseline> reference = sensors.Reference(record.name());
  // One that does not fit is learnt again.
  if (!reference || !ValidateBaseline(*reference, *controller.schema()).ok()) return nullptr;
  Monitor& monitor = monitors_[record.name()];
  monitor.reference_window = record.reference_window();
  monitor.detector = std::make_shared<const DriftDetector>(
      *reference, controller.monitor(), controller.options().monitor, controller.options().seed);
  monitor.profiles.mutable_profiles()->Swap(reference->mutable_profiles());
  return &monitor;
}

}  // namespace driftgate
