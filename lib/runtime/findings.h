#pragma once

#include <string>

#include "driftgate/internal/fleet.pb.h"
#include "lib/store/store.h"

namespace driftgate {

// Stores a sensor's alerts, which get their ids, and lets its signature hits label flows. Fails
// with AlreadyExists if they have come before. `schema` may be null.
absl::Status StoreFindings(internal::Findings& findings, const std::string& sensor,
                           const v1::FeatureSchema* schema, Tables& tables, Time now);

}  // namespace driftgate
