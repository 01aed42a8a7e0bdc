#pragma once

#include <string_view>

#include "lib/base/status.h"

namespace driftgate {

// These fail for a file that people mistake for an input, saying what it is and what to do with it.
// The first goes by signatures that no log or table has, the second by a tool's way of printing.
absl::Status RefuseForeignFile(std::string_view head);
absl::Status RefuseForeignText(std::string_view head);

}  // namespace driftgate
