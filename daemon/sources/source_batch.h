#pragma once

#include "daemon/sources/source_health.h"
#include "lib/sensor/sensor.h"

namespace driftgate {

// A source's batch on its way through a lane; see Lanes.
struct SourceBatch {
  void Score() { verdicts.scores.Compute(models, flows.features()); }

  void Record(Sensor& sensor, SourceHealth& health) {
    sensor.AwaitRoom();
    const Time now = WallTime();
    sensor.Record(flows, models, origin, now, verdicts);
    // A lane that waits for its next batch keeps no replaced model alive.
    models = {};
    health.Scored(flows, now);
  }

  FlowBatch flows;
  BatchOrigin origin;
  // Taken in the order of the batches, so that a source never goes back to a replaced model.
  Deployment models;
  BatchVerdicts verdicts;
};

}  // namespace driftgate
