#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "lib/adapt/messages.h"

namespace driftgate {

// A daemon's own windows, until the store has them. While it fails they wait here, so that its
// sources' places do not pass them once it works again. Not thread-safe.
class WindowBacklog {
 public:
  // About two hours of a busy link's windows. Beyond it the oldest are lost.
  static constexpr size_t kMaxBytes = 32 << 20;

  void Add(internal::Window window);

  // Gives `store` all the windows, to take in one transaction. An attempt that failed is not made
  // again at once if it took long: its error is returned instead.
  absl::Status Store(const std::function<absl::Status(std::vector<Event>)>& store);

  int64_t lost() const { return lost_; }

 private:
  using Clock = std::chrono::steady_clock;

  void Trim(size_t max_bytes);

  std::deque<std::shared_ptr<const internal::Window>> windows_;
  // Of the first `measured_` windows. Those that are stored at once are never measured.
  size_t bytes_ = 0;
  size_t measured_ = 0;
  int64_t lost_ = 0;
  absl::Status failure_;
  Clock::time_point retry_at_;
};

}  // namespace driftgate
