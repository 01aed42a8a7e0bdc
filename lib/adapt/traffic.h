#pragma once

#include <algorithm>
#include <memory>
#include <optional>

#include "lib/adapt/messages.h"

namespace driftgate {

// The windows that the controller has been given: their totals, their span and the latest one.
class TrafficSeen {
 public:
  // `options` must outlive it.
  TrafficSeen(const ControllerOptions& options, const internal::ControllerState& saved);
  void Save(internal::ControllerState& state) const;

  // Gives the window the next number.
  v1::WindowSummary Add(const WindowClosed& event, Time now);
  void set_idle(bool idle) { idle_ = idle; }
  void ForgetLatest() { latest_ = nullptr; }

  const internal::TrafficTotals& totals() const { return totals_; }
  // Also the number of the latest window.
  int64_t windows() const { return totals_.windows(); }
  // Whether flows had stopped at the last tick, and no window has closed since.
  bool idle() const { return idle_; }
  // Whether most flows of the latest window had addresses and times.
  bool has_activities() const { return has_activities_; }
  // A sample of the latest window. Null if that is empty, and after a restart.
  const FeatureRows* latest() const { return latest_.get(); }
  // Whether there is enough of it for a baseline that covers the daily rhythm.
  bool SpansBaseline() const { return start_ && end_ - *start_ >= options_->baseline_span; }
  // How many windows it takes for each sensor to give about `count`.
  int64_t WindowsFromEach(int count) const { return int64_t{count} * std::max(1, sensors_); }
  // Where a run of alarms that ended now would have begun.
  int64_t FirstRecentWindow() const {
    return std::max<int64_t>(1, windows() - WindowsFromEach(options_->monitor.alarms) + 1);
  }
  // Asks for a baseline's flows: from the last day or, until there is one, from `first_window` on.
  SampleTraffic Sample(int64_t first_window, int64_t proposal_id = 0) const;

 private:
  const ControllerOptions* options_;
  internal::TrafficTotals totals_;
  std::optional<Time> start_;
  Time end_;
  int sensors_;
  bool has_activities_;
  bool idle_ = false;
  std::shared_ptr<const FeatureRows> latest_;
};

}  // namespace driftgate
