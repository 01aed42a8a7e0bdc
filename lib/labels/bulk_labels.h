// Labels by rule: by address, port, protocol and time, or by the signatures that alerted.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "driftgate/v1/label_service.pb.h"
#include "lib/labels/tables.h"

namespace driftgate {

// A uniform sample of the retained flows that a new rule matches.
struct RuleMatches {
  std::vector<v1::ScoredFlow> flows;
  // The newest window at the time of the search.
  int64_t last_window = 0;
};

// Checks the rule and searches the windows. This is the slow part of making a rule, and it only
// reads.
absl::StatusOr<RuleMatches> MatchRule(const v1::LabelRule& rule, const LabelTables& tables);

// Stores the rule, and labels its `matches` and the windows that have closed since. If the same
// rule is in force already, that one is returned.
absl::StatusOr<v1::LabelRule> CreateRule(const v1::LabelRule& rule, const RuleMatches& matches,
                                         LabelTables& tables, Time now);

// Lets the rules in force label some flows of a window that has just closed.
void ApplyRules(const internal::Window& window, LabelTables& tables, Time now);

absl::StatusOr<v1::SubmitSignatureHitsResponse> JoinSignatureHits(
    const v1::SubmitSignatureHitsRequest& request, LabelTables& tables, Time now);

// `includes_incumbent` is left to the caller.
absl::StatusOr<v1::Retraction> RetractRule(int64_t id, const std::string& author,
                                           LabelTables& tables, Time now);

}  // namespace driftgate
