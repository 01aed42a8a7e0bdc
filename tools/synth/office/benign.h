// The office's benign traffic. Much of it is periodic, long, large or failing, as intrusions are.
#pragma once

#include "tools/synth/office/simulation.h"

namespace driftgate::synth {

inline constexpr Talk kNtp{123, "ntp", Transport::kUdp, 0.01, 48, 48};

// What people and their computers do.
void AddWorkstations(Simulation& simulation);
// What servers, printers and smart devices do, and what the Internet does to the web server.
void AddInfrastructure(Simulation& simulation);

}  // namespace driftgate::synth
