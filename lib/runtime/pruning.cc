#include "lib/runtime/pruning.h"

#include <algorithm>

namespace driftgate {
namespace {

// A rule labels up to 200 flows a day for as long as it is in force, and only its latest 200 train.
constexpr int64_t kLabelsKeptPerRule = 10'000;
// Each start of a sensor adds two, so this is eight starts of every sensor in the largest fleet.
constexpr int64_t kReceiptsKept = int64_t{16} * kMaxSensors;

}  // namespace

void PruneHistory(const RetentionOptions& retention, const internal::ControllerState& state,
                  Tables& tables, Time now) {
  for (const int64_t version : tables.registry.PruneModels(retention.models, state))
    tables.labels.ForgetTraining(version);
  tables.registry.PruneProposals(retention.history);
  tables.events.Prune(retention.history);
  tables.windows.PruneSummaries(retention.history);
  tables.incidents.Prune(retention.history);
  tables.alerts.Prune(retention, now);
}

void PruneThoroughly(const RetentionOptions& retention, const internal::ControllerState& state,
                     Tables& tables, Time now) {
  // The label budget counts the last day's requests, so those stay whatever the retention is.
  tables.requests.Prune(now - std::max<Duration>(retention.max_age, std::chrono::days(1)),
                        state.open_proposal().id(), state.on_probation().id());
  for (const v1::LabelRule& rule : tables.rules.InForce())
    tables.labels.PruneRuleLabels(rule.id(), kLabelsKeptPerRule);
  tables.rules.Prune(retention.history);
  tables.tokens.Prune(retention.history);
  tables.sensors.Forget(now - retention.max_age);
  tables.sensors.PruneReceipts(kReceiptsKept);
}

}  // namespace driftgate
