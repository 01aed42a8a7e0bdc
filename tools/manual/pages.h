// Manual pages, in roff.
#pragma once

#include <string>

#include "tools/manual/command.h"

namespace driftgate::manual {

// Such as driftgate-labels-rule.
std::string PageName(const Command& command);
std::string CommandPage(const Command& command, int section);

// driftgate.toml(5), from what Settings::ToToml makes of the defaults.
// `first` is in the same form, and has the settings that matter most.
std::string SettingsPage(const std::string& first, const std::string& toml);

}  // namespace driftgate::manual
