#pragma once

#include "driftgate/v1/status.pb.h"
#include "lib/labels/budget.h"
#include "lib/labels/tables.h"

namespace driftgate {

// What the incumbent has scored since it began to serve. The version is 0 if there is none.
struct Served {
  int64_t version = 0;
  int64_t flows = 0;
  int64_t alerts = 0;
};

// Adds to `status` the counts of labels and requests, the incumbent's health,
// and about how long the labels that are needed will take.
void DescribeLabels(const LabelTables& tables, const Served& served, const LabelOptions& options,
                    Time now, v1::DaemonStatus& status);

// Nothing until a health label has been given for the incumbent.
std::optional<v1::Health> HealthOf(const LabelTables& tables, const Served& served);

// Notes the present estimates in the newest window's summary.
void RecordHealth(LabelTables& tables, const Served& served);

}  // namespace driftgate
