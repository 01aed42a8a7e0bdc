#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>

#include "lib/base/time.h"

namespace driftgate {

// Returns early if a stop is requested.
inline void PauseFor(Duration pause, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, pause, [] { return false; });
}

}  // namespace driftgate
