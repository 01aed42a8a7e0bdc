#pragma once

#include <cstdint>

namespace driftgate {

inline constexpr int kMaxSensors = 4096;

// What flows from a fleet's sensors to its coordinator. The numbers are stored.
enum class Stream : uint8_t {
  kWindows = 1,
  // Alerts and signature hits.
  kFindings = 2,
};

}  // namespace driftgate
