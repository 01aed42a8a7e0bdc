// Labels by rule: by address, port, protocol and time, or by the signatures that alerted.
#pragma once

#include <cstdint>
#include <string>

#include "driftgate/v1/label_service.pb.h"
#include "lib/labels/tables.h"

namespace driftgate {

// Stores the rule, and labels a uniform sample of the retained flows that it matches.
absl::StatusOr<v1::LabelRule> CreateRule(const v1::LabelRule& rule, LabelTables& tables, Time now);

// Lets the rules in force label some flows of a window that has just closed.
void ApplyRules(const internal::Window& window, LabelTables& tables, Time now);

absl::StatusOr<v1::SubmitSignatureHitsResponse> JoinSignatureHits(
    const v1::SubmitSignatureHitsRequest& request, LabelTables& tables, Time now);

// `includes_incumbent` is left to the caller.
absl::StatusOr<v1::Retraction> RetractRule(int64_t id, const std::string& author,
                                           LabelTables& tables, Time now);

}  // namespace driftgate
