// A configuration file that has only what a site has set.
#pragma once

#include <map>
#include <string>

#include "lib/base/status.h"

namespace driftgate {

// By key, each value as TOML spells it.
using SettingValues = std::map<std::string, std::string>;

// What the file sets. It must be one that Settings::LoadFile accepts.
absl::StatusOr<SettingValues> ReadSettingValues(const std::string& path);

// In sections, with each setting's meaning above it.
std::string ShortFile(const SettingValues& values);

}  // namespace driftgate
