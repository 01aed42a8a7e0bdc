// The files that `driftgate init` writes.
#pragma once

#include <string>
#include <vector>

#include "lib/config/settings.h"
#include "lib/config/short_file.h"
#include "tools/setup/installation.h"

namespace driftgate {

// What a new configuration starts from: the package's, with paths that suit the installation.
SettingValues StartingValues(const Installation& installation);
// Whether a site has changed nothing in the configuration that the package brought.
bool IsAsPackaged(const SettingValues& values);

// Fails unless a daemon would accept these.
absl::StatusOr<Settings> CheckValues(const SettingValues& values);

// The whole file. Webhooks' addresses are secrets, so a text that is to be shown has none.
std::string ConfigurationText(SettingValues values, bool with_secrets);

// Writes the configuration and the drop-in, and keeps each file that they replace under a new name.
// Returns a sentence for each thing done. An empty `drop_in` means that none is needed.
absl::StatusOr<std::vector<std::string>> WriteSiteFiles(const Installation& installation,
                                                        const SettingValues& values,
                                                        const std::string& drop_in);

}  // namespace driftgate
