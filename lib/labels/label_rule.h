#pragma once

#include <span>

#include "driftgate/v1/label.pb.h"
#include "lib/flow/batch.h"
#include "lib/flow/filter.h"

namespace driftgate {

// Gives its label to the flows that match its filter.
struct LabelRule {
  // Checks a client's rule. Its signatures are for the caller to match.
  static absl::StatusOr<LabelRule> FromProto(const v1::LabelRule& given);

  v1::Label label = v1::LABEL_UNSPECIFIED;
  FlowFilter filter;
};

// Gives each flow the label of the first rule that it matches. Others keep theirs.
void ApplyLabelRules(std::span<const LabelRule> rules, FlowBatch& batch);

}  // namespace driftgate
