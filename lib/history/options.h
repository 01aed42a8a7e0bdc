#pragma once

#include <cstdint>

#include "lib/base/time.h"

namespace driftgate {

struct HistoryOptions {
  // Whether this daemon's own flows are added.
  bool record = true;
  // From when a day's last flows arrived, whatever their own times.
  Duration max_age = std::chrono::days(90);
  int64_t max_megabytes = 8192;
};

}  // namespace driftgate
