// Moves a stopped daemon's store to other features: first a plan, which changes nothing, and then
// one transaction.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "lib/features/feature_conversion.h"
#include "lib/runtime/runtime.h"

namespace driftgate {

struct FeatureChange {
  // How many labelled flows got their features there.
  int64_t Labelled(FeatureOrigin origin) const;

  std::vector<FlowConverter::Converted> flows;
  // The incumbent's training rows, and how many of them could be converted.
  int64_t rows = 0;
  int64_t rows_converted = 0;
  ModelPtr challenger;
  // To commit, to reject, or to refer if there is too little to judge on.
  v1::Decision decision;
  int64_t last_label = 0;
};

// Calls its argument with each batch of an input that has the new features.
using FeatureInput = std::function<absl::Status(const std::function<void(const FlowBatch&)>&)>;

// Converts what it can, trains a challenger, and compares it with the incumbent on labelled flows
// that neither trained on. `input` may be null.
absl::StatusOr<FeatureChange> PlanFeatureChange(const ControllerOptions& options,
                                                const Controller& controller,
                                                const v1::FeatureSchema& to,
                                                const FeatureInput& input, const Tables& tables);

// Commits even if the gate refused. The store must not have changed since the plan was made.
absl::StatusOr<Effects> CommitFeatureChange(const FeatureChange& change, const v1::Actor& actor,
                                            Runtime& runtime, Time now);

}  // namespace driftgate
