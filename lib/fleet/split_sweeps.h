#pragma once

#include <string>

#include "driftgate/internal/fleet.pb.h"
#include "lib/sensor/sensor.h"

namespace driftgate {

// Finds a sweep of which each sensor sees too little, as when a host tries a few addresses at each
// of many branches. The sensors' summaries for the history say who tried whom in vain, and they are
// put through the same behaviour as a sensor's flows. Not thread-safe.
class SplitSweeps {
 public:
  // What the coordinator's own Sensor, which has no flows, is to be made with.
  static DetectionOptions Watching(DetectionOptions options);

  // `own` knows the site's assets, answers and suppressions. It must outlive this.
  SplitSweeps(Sensor& own, const DetectionOptions& options);

  // Adds a report to a sensor's findings for each such sweep that they are part of.
  void Find(internal::Findings& findings, const std::string& sensor, Time now);

 private:
  // Of one host's attempts on one port.
  struct Witnesses {
    void Fields(auto& field) { field(sensors, found_by_one); }

    DistinctCount sensors;
    bool found_by_one = false;
  };

  Sensor& own_;
  StateTables tables_;
  StateTable<Witnesses> witnesses_;
};

}  // namespace driftgate
