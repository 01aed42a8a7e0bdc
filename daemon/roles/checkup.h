#pragma once

#include <chrono>
#include <mutex>

#include "daemon/roles/coordinator.h"
#include "daemon/sources/sources.h"

namespace driftgate {

// Finds a running daemon's problems. Thread-safe.
class Checkup {
 public:
  void Configure(const Settings& settings);
  // Sets `problems` in a status that is otherwise complete.
  absl::Status Describe(Coordinator& coordinator, const Sources& sources, v1::DaemonStatus& status);

 private:
  const std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  std::mutex mutex_;
  // Guarded by `mutex_`.
  Settings settings_;
};

}  // namespace driftgate
