// The first things that someone wants to know of a daemon.
#pragma once

#include <span>
#include <string>

#include "driftgate/v1/status.pb.h"

namespace driftgate {

// Whether traffic is judged, the open incidents and the waiting questions, a line each.
std::string StatusSummary(const v1::DaemonStatus& status);

// A paragraph for each, with what to do.
std::string ProblemsText(std::span<const v1::Problem> problems);

}  // namespace driftgate
