// The incumbent's precision and recall, from labels on two uniform samples: of its alerts, and of
// its other flows.
#pragma once

#include <cstdint>

#include "driftgate/v1/status.pb.h"

namespace driftgate {

struct Stratum {
  int64_t flows = 0;
  // Of its sample: the flows labelled benign or attack, and the attacks.
  int labelled = 0;
  int attacks = 0;
};

// An estimate is absent while a stratum that it needs has no label.
v1::Health EstimateHealth(const Stratum& alerts, const Stratum& others);

}  // namespace driftgate
