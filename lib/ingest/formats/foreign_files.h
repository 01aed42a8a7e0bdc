#pragma once

#include <string_view>

#include "lib/base/status.h"

namespace driftgate {

// Fails for a file that people mistake for an input, saying what it is and what to do with it.
absl::Status RefuseForeignFile(std::string_view head);

}  // namespace driftgate
