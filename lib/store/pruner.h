#pragma once

#include "driftgate/internal/state.pb.h"
#include "lib/store/window_table.h"

namespace driftgate {

// Removes what a daemon would otherwise gather without end. It never removes a label, a labelled
// flow, or anything that the controller in `state` can still reach.
class Pruner {
 public:
  explicit Pruner(SQLite::Database& db) : db_(db) {}

  // Models, proposals, events, window summaries and alerts. Its cost is that of what it removes.
  void PruneHistory(const RetentionOptions& retention, const internal::ControllerState& state,
                    Time now);
  // Old requests that nobody answered, with their flows. It reads every old request.
  void PruneRequests(const RetentionOptions& retention, const internal::ControllerState& state,
                     Time now);

 private:
  SQLite::Database& db_;
};

}  // namespace driftgate
