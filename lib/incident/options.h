#pragma once

#include <string>

#include "lib/base/time.h"

namespace driftgate {

struct IncidentOptions {
  // An incident of this severity or more raises alerts.
  std::string alert_severity = "medium";
  // The most incidents in a day that need a person on the model's word alone.
  int model_incidents_per_day = 3;
  // One that needs nobody is closed after this long without news.
  Duration quiet = std::chrono::days(7);
};

}  // namespace driftgate
