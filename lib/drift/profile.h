// Monitors see projected flows. Profiles of the input features say what moved in a user's own
// terms.
#pragma once

#include "driftgate/internal/bundle.pb.h"
#include "driftgate/v1/window.pb.h"
#include "lib/flow/batch.h"

namespace driftgate {

void AddProfiles(const FeatureRows& reference, internal::Baseline& baseline);

// Sets `reading.moved_features` to the five that moved most.
void NameMovedFeatures(const internal::Baseline& baseline, const v1::FeatureSchema& schema,
                       const FeatureRows& window, v1::DriftReading& reading);

}  // namespace driftgate
