// Incidents in a terminal.
#pragma once

#include <string>

#include "driftgate/v1/incident.pb.h"

namespace driftgate {

// A heading, and a paragraph for each finding or, unless `whole`, for the first few of each kind.
// With `whole`, its notes too.
std::string IncidentText(const v1::Incident& incident, bool whole);

}  // namespace driftgate
