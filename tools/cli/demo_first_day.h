#pragma once

#include <cstdint>
#include <cstdio>
#include <functional>

#include "lib/base/json.h"
#include "lib/base/status.h"

namespace driftgate {

// The demo's first part: a daemon with no model and no label reads a day of a synthetic office, and
// names the infected hosts. Returns its incidents that need a person. It stops if `is_stopped`.
absl::StatusOr<Json> ShowFirstDay(uint64_t seed, std::FILE* narration,
                                  const std::function<bool()>& is_stopped);

}  // namespace driftgate
