// A backup is a copy of the state store, followed by one of the history if there is one. SQLite
// opens it as the former, and ignores the rest.
#pragma once

#include <string>

#include "lib/base/status.h"

namespace driftgate {

// Checks the history of a backup, and writes it to the new file `to`. If the backup has none,
// no file is made.
absl::Status ExtractHistory(const std::string& backup, const std::string& to);

}  // namespace driftgate
