#include "lib/runtime/pruning.h"

#include <algorithm>

namespace driftgate {

void PruneHistory(const RetentionOptions& retention, const internal::ControllerState& state,
                  Tables& tables, Time now) {
  for (const int64_t version : tables.registry.PruneModels(retention.models, state))
    tables.labels.ForgetTraining(version);
  tables.registry.PruneProposals(retention.history);
  tables.events.Prune(retention.history);
  tables.windows.PruneSummaries(retention.history);
  tables.alerts.Prune(retention, now);
}

void PruneRequests(const RetentionOptions& retention, const internal::ControllerState& state,
                   Tables& tables, Time now) {
  // The label budget counts the last day's requests, so those stay whatever the retention is.
  tables.requests.Prune(now - std::max<Duration>(retention.max_age, std::chrono::days(1)),
                        state.open_proposal().id(), state.on_probation().id());
}

}  // namespace driftgate
