#pragma once

#include <vector>

#include "tools/synth/office/office.h"
#include "tools/synth/office/simulation.h"

namespace driftgate::synth {

// Plants the intrusions on seeded hosts at seeded times, and lists them by their start. Given more
// than one day, the first stays clean. `origin` is the time at which the simulation begins.
std::vector<PlantedIntrusion> PlantIntrusions(Simulation& simulation, Time origin);

}  // namespace driftgate::synth
