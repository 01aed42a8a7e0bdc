#pragma once

#include <cstdint>
#include <string>

#include "daemon/access/access.h"
#include "driftgate/v1/status.pb.h"

namespace driftgate {

// What the metrics give and the status does not.
struct MetricCounts {
  int64_t flows = 0;
  int64_t alerting_flows = 0;
  int64_t alerts = 0;
  int64_t suppressed_flows = 0;
  int64_t proposals = 0;
  Refusals refusals;
};

// In Prometheus's text format.
std::string MetricsText(const v1::DaemonStatus& status, const MetricCounts& counts, Time now);

}  // namespace driftgate
