#pragma once

#include <limits>
#include <memory>
#include <span>
#include <string_view>

#include "driftgate/internal/state.pb.h"
#include "lib/base/matrix.h"
#include "lib/base/status.h"

namespace driftgate {

// Says how far a window lies from the reference sample that it was made with. Thread-safe.
class WindowMonitor {
 public:
  virtual ~WindowMonitor() = default;
  // `window` is finite, not empty, and has the reference's columns.
  virtual double Score(const Matrix& window) const = 0;
  // No score is above this.
  virtual double ceiling() const { return std::numeric_limits<double>::infinity(); }
};

// A monitor compares windows, watches the incumbent's errors or, with neither, triggers at random.
struct MonitorKind {
  std::string_view name;
  std::unique_ptr<WindowMonitor> (*compare_with)(const Matrix& reference) = nullptr;
  // Takes whether the incumbent was wrong on one more labelled flow, and returns whether that
  // raises an alarm. The caller clears the state after one.
  bool (*observe_error)(bool wrong, internal::ErrorMonitorState& state) = nullptr;
};

std::span<const MonitorKind> Monitors();
absl::StatusOr<const MonitorKind*> FindMonitor(std::string_view name);

// Each is described at the top of its own file.
std::unique_ptr<WindowMonitor> MakeKsMax(const Matrix& reference);
std::unique_ptr<WindowMonitor> MakeKsMean(const Matrix& reference);
std::unique_ptr<WindowMonitor> MakeEnergy(const Matrix& reference);
std::unique_ptr<WindowMonitor> MakeJsd(const Matrix& reference);
std::unique_ptr<WindowMonitor> MakeMmd(const Matrix& reference);
std::unique_ptr<WindowMonitor> MakeQuantumZz(const Matrix& reference);
std::unique_ptr<WindowMonitor> MakeQuantumPauliXz(const Matrix& reference);
bool ObserveDdm(bool wrong, internal::ErrorMonitorState& state);
bool ObserveAdwin(bool wrong, internal::ErrorMonitorState& state);

}  // namespace driftgate
