// Reads lists of indicators: plain text, CSV, Zeek's intel format, and MISP's and STIX 2's exports.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lib/intel/indicator_list.h"

namespace driftgate {

inline constexpr int kMaxIndicators = 2'000'000;
inline constexpr size_t kMaxIndicatorSourceBytes = 100;
inline constexpr size_t kMaxIndicatorFileBytes = 256 << 20;

struct IndicatorReading {
  // It has no source or expiry yet.
  Indicators list;
  std::string format;
  // As in v1::ImportIndicatorsResponse.
  int64_t rejected = 0;
  std::vector<std::string> problems;
  int64_t ignored = 0;
};

// `file` may be compressed. `home` is as in DetectionOptions. A bad entry is named and the rest are
// kept; it fails if none is left.
absl::StatusOr<IndicatorReading> ReadIndicators(std::string_view file,
                                                const std::vector<std::string>& home);

}  // namespace driftgate
