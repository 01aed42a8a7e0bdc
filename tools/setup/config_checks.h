// What can be told of an installation without asking its daemon.
#pragma once

#include "lib/config/settings.h"
#include "lib/doctor/problems.h"
#include "tools/setup/installation.h"

namespace driftgate {

// Nothing if the file cannot be loaded.
std::optional<Settings> CheckConfigurationFile(const std::string& path, Problems& problems);

// Whether the daemon can use the paths and interfaces that the settings name: in its sandbox and,
// if root asks, as its user.
void CheckResources(const Installation& installation, const Settings& settings, Problems& problems);

// Whether another program listens where a daemon that is not running would.
void CheckPorts(const Settings& settings, Problems& problems);

// Of the socket that a daemon with these settings listens on.
std::string SocketPathOf(const Settings& settings);

}  // namespace driftgate
