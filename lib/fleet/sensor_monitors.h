#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "lib/adapt/controller.h"
#include "lib/fleet/sensor_table.h"
#include "lib/history/window_table.h"

namespace driftgate {

// Judges each sensor of a fleet against its own past: two links differ from each other far more
// than either drifts. A reference is learnt from a sensor's first windows. When the controller
// replaces its baseline, the references of the sensors that have drifted are renewed, and the rest
// stay. Not thread-safe.
class SensorMonitors {
 public:
  static constexpr int kWindowsToLearn = 8;

  // For the window that the controller is about to take. The caller stores `record` in the same
  // transaction.
  SensorDrift Judge(const internal::Window& window, const Controller& controller,
                    internal::SensorRecord& record, const WindowTable& windows,
                    SensorTable& sensors, Time now);

  // Drops the monitors of the sensors that the table has forgotten.
  void Prune(const SensorTable& sensors);
  size_t size() const { return monitors_.size(); }

 private:
  struct Monitor {
    int64_t reference_window = 0;
    // The reference's feature profiles alone, for naming the features that moved.
    internal::Baseline profiles;
    std::shared_ptr<const DriftDetector> detector;
  };

  void Renew(const Controller& controller, Time traffic_end, internal::SensorRecord& record,
             const WindowTable& windows, SensorTable& sensors);
  bool Learn(const std::vector<RetainedWindow>& sampled, const Controller& controller,
             internal::SensorRecord& record, const WindowTable& windows, SensorTable& sensors);
  const Monitor* MonitorOf(const internal::SensorRecord& record, const Controller& controller,
                           const SensorTable& sensors);

  // By sensor. A transaction that failed may have left one that is ahead of the store.
  std::map<std::string, Monitor> monitors_;
};

}  // namespace driftgate
