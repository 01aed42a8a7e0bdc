#pragma once

#include <span>
#include <vector>

#include "driftgate/v1/analyst_service.pb.h"
#include "driftgate/v1/answer.pb.h"

namespace driftgate {

// The activities on which one analyst's answer replaced another's opposite one, whichever flows or
// incidents those were given for. Both lists run from the newest. A result's `flow` has only the
// activity's ends, and its `flow_id` is empty if no answer was given for a flow.
std::vector<v1::Disagreement> DisagreementsAmong(std::span<const v1::Answer> answers);

}  // namespace driftgate
