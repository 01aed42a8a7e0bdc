#pragma once

#include "driftgate/v1/label_service.pb.h"
#include "lib/labels/tables.h"

namespace driftgate {

// Stores flows that were labelled elsewhere. `schema` is the daemon's.
absl::StatusOr<v1::ImportLabelsResponse> ImportLabelledFlows(const v1::ImportLabelsRequest& request,
                                                             const v1::FeatureSchema& schema,
                                                             LabelTables& tables, Time now);

}  // namespace driftgate
