#include "lib/store/pruner.h"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "lib/store/sql.h"

namespace driftgate {

void Pruner::PruneHistory(const RetentionOptions& retention, const internal::ControllerState& state,
                          Time now) {
  std::set<int64_t> reachable(state.kept_versions().begin(), state.kept_versions().end());
  reachable.insert({state.deployment().incumbent_version(),
                    state.open_proposal().challenger_version(),
                    state.on_probation().incumbent_version()});
  for (const int64_t version : Query(db_, "SELECT version FROM models WHERE version <= ?",
                                     state.last_version() - retention.models)
                                   .AllIntegers()) {
    if (reachable.contains(version)) continue;
    Query(db_, "DELETE FROM models WHERE version = ?", version).exec();
    Query(db_, "DELETE FROM model_flows WHERE version = ?", version).exec();
  }

  for (const auto& [table, key] :
       {std::pair("proposals", "id"), std::pair("events", "sequence"),
        std::pair("window_summaries", "number"), std::pair("alerts", "id")}) {
    Query(db_,
          fmt::format("DELETE FROM {0} WHERE {1} <= (SELECT max({1}) FROM {0}) - ?", table, key),
          retention.history)
        .exec();
  }
  Query(db_, "DELETE FROM alerts WHERE store_time < ?", now - retention.max_age).exec();
}

void Pruner::PruneRequests(const RetentionOptions& retention,
                           const internal::ControllerState& state, Time now) {
  // The label budget counts the last day's.
  const Time before = now - std::max<Duration>(retention.max_age, std::chrono::days(1));
  std::set<std::string> flow_ids;
  for (Query removed(db_, R"sql(
           DELETE FROM label_requests AS r
           WHERE create_time < ? AND NOT is_open AND (proposal_id = 0 OR proposal_id NOT IN (?, ?))
             AND NOT EXISTS (SELECT 1 FROM labels WHERE flow_id = r.flow_id)
           RETURNING flow_id)sql",
                     before, state.open_proposal().id(), state.on_probation().id());
       removed.executeStep();) {
    flow_ids.insert(removed.Text(0));
  }
  for (const std::string& flow_id : flow_ids) {
    Query(db_,
          "DELETE FROM flows WHERE flow_id = ?1 "
          "AND NOT EXISTS (SELECT 1 FROM label_requests WHERE flow_id = ?1)",
          flow_id)
        .exec();
  }
}

}  // namespace driftgate
