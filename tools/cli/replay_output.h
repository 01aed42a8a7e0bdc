// What `replay` prints.
#pragma once

#include <string>

#include "tools/cli/replay_runs.h"

namespace driftgate {

// The first policy's figures stand at the top, as they do when it is alone.
Json ReplayJson(const ReplayOutcome& outcome);
std::string ReplayText(const ReplayOutcome& outcome);

}  // namespace driftgate
