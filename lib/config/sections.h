// The settings that are described in files of their own. Each section's keys stay together.
#pragma once

#include <vector>

#include "lib/config/setting.h"
#include "lib/config/settings.h"

namespace driftgate {

// Where a daemon's flows come from, and how packets become flows.
std::vector<Setting> DescribeSources(Settings& s);
// Home networks, behaviours and incidents.
std::vector<Setting> DescribeDetection(Settings& s);
// Access, and where alerts and events go.
std::vector<Setting> DescribeService(ServiceOptions& service, IncidentOptions& incidents);
absl::Status CheckOutputSettings(const ServiceOptions& service, const IncidentOptions& incidents);
// A sensor or a coordinator, and its NATS servers.
std::vector<Setting> DescribeFleet(FleetOptions& fleet);
// How files are read.
std::vector<Setting> DescribeInputs(InputOptions& input);

}  // namespace driftgate
