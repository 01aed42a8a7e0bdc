#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "driftgate/v1/incident_service.pb.h"
#include "lib/base/status.h"

namespace SQLite {
class Database;
}

namespace driftgate {

class IncidentTable {
 public:
  explicit IncidentTable(SQLite::Database& db) : db_(db) {}

  // See IncidentTracker::Change.
  void Put(const v1::Incident& incident, bool tracked);
  // Keeps the last `most` of those that are not tracked.
  void Prune(int64_t most);

  std::optional<v1::Incident> Find(int64_t id) const;
  std::vector<v1::Incident> Tracked() const;
  // The highest that was ever stored.
  int64_t LastId() const;
  // One page of at most `size` incidents, which fits one message.
  absl::StatusOr<v1::ListIncidentsResponse> List(const v1::ListIncidentsRequest& request,
                                                 int size) const;
  // Those that are open or confirmed.
  v1::IncidentCounts CountActive() const;

 private:
  SQLite::Database& db_;
};

}  // namespace driftgate
