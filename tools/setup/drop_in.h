#pragma once

#include <string>

#include "lib/config/settings.h"
#include "tools/setup/installation.h"

namespace driftgate {

inline constexpr const char* kDropInPath = "/etc/systemd/system/driftgated.service.d/init.conf";

// The least that the service needs beyond its unit to read these sources. Empty if that is nothing.
absl::StatusOr<std::string> DropInFor(const Installation& installation,
                                      const SourceOptions& sources);

}  // namespace driftgate
