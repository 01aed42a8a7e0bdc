#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "driftgate/internal/bundle.pb.h"
#include "driftgate/internal/state.pb.h"
#include "lib/base/status.h"
#include "lib/base/time.h"
#include "lib/fleet/stream.h"

namespace SQLite {
class Database;
}

namespace driftgate {

// What a coordinator knows of its sensors.
class SensorTable {
 public:
  explicit SensorTable(SQLite::Database& db) : db_(db) {}

  // A new sensor gets a blank record, or is refused if the fleet has kMaxSensors.
  absl::StatusOr<internal::SensorRecord> Find(const std::string& name) const;
  void Put(internal::SensorRecord record, Time now);
  // By name.
  std::vector<internal::SensorRecord> List() const;
  // Of those that were last put at `time` or later.
  int CountSince(Time time) const;
  // Drops those that were last put `before`. Their receipts stay, for a sensor that comes back
  // and sends its spool again.
  void Forget(Time before);
  // Keeps the `count` receipts that were written last. NoteArrival writes one for each run and
  // stream.
  void PruneReceipts(int64_t count);

  std::optional<internal::Baseline> Reference(const std::string& name) const;
  void PutReference(const std::string& name, const internal::Baseline& reference);
  void DropReferences();

  // Records that a run's flows, or findings, numbered `first` to `last` have arrived. Returns how
  // many numbers before `first` never did. Fails with AlreadyExists for a message that is repeated.
  absl::StatusOr<int64_t> NoteArrival(const std::string& run, Stream stream, int64_t first,
                                      int64_t last);

 private:
  SQLite::Database& db_;
};

}  // namespace driftgate
