// The feature set `activity.v1`: what a model sees of an activity at one of its flows. Addresses,
// names and times are not among them; how rare or how new they are, is. Stored models and answers
// depend on these definitions, so a change needs a new set.
#pragma once

#include <array>

#include <absl/types/span.h>

#include "driftgate/v1/activity.pb.h"
#include "lib/activity/activities.h"

namespace driftgate {

inline constexpr int kActivityFeatures = 24;
using ActivityFeatures = std::array<float, kActivityFeatures>;

ActivityFeatures FeaturesOfActivity(const Observation& seen);

// One bit, which tells the activity's direction and whether it is a scan.
uint32_t ShapeOf(absl::Span<const float> features);

// What one flow alone shows of its activity.
v1::Activity DescribeActivity(const Connection& flow);
// A scan has no peer, and the port and direction of its latest flow.
// The activity for people, with a sentence that says what a person needs to judge it.
v1::Activity DescribeActivity(const Observation& seen);

}  // namespace driftgate
