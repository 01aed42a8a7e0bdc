#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "driftgate/v1/alert_service.pb.h"
#include "lib/base/time.h"
#include "lib/store/retention.h"

namespace SQLite {
class Database;
}

namespace driftgate {

// Alerts, and suppressions. Lists give up to `limit` entries numbered under `before`,
// newest first.
class AlertTable {
 public:
  explicit AlertTable(SQLite::Database& db) : db_(db) {}

  // Gives the alert its id.
  void Add(v1::Alert& alert, Time now);
  std::vector<v1::Alert> List(int64_t before, int limit) const;
  // From the oldest.
  std::vector<v1::Alert> After(int64_t id, int limit) const;
  // The highest that was ever given.
  int64_t LastId() const;
  // The last alert that each output has written, by the output's name.
  std::map<std::string, int64_t> OutputPlaces() const;
  void SetOutputPlaces(const std::map<std::string, int64_t>& places);
  // The flow with this id, if it is an alert's example flow.
  std::optional<v1::ScoredFlow> FlowOf(const std::string& flow_id) const;
  // Their ids are not given again.
  void DropAll();
  // Old alerts, and the oldest of the suppressions that have ended.
  void Prune(const RetentionOptions& retention, Time now);

  // Gives a suppression that has no id the next one.
  void Put(v1::Suppression& suppression);
  std::vector<v1::Suppression> InForce(Time now,
                                       int64_t before = std::numeric_limits<int64_t>::max(),
                                       int limit = std::numeric_limits<int>::max()) const;

 private:
  SQLite::Database& db_;
};

}  // namespace driftgate
