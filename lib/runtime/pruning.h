// Removes what a daemon would otherwise gather without end. It never removes a person's label, or
// anything that the controller in `state` can still reach.
#pragma once

#include "lib/runtime/tables.h"

namespace driftgate {

// Models, proposals, events, window summaries and alerts. It is cheap when there is nothing to
// remove.
void PruneHistory(const RetentionOptions& retention, const internal::ControllerState& state,
                  Tables& tables, Time now);

// Old requests that nobody answered, old labels by rule, retracted rules, revoked tokens, silent
// sensors and receipts. It reads whole tables, so it is for about once an hour.
void PruneThoroughly(const RetentionOptions& retention, const internal::ControllerState& state,
                     Tables& tables, Time now);

}  // namespace driftgate
