#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "driftgate/internal/bundle.pb.h"
#include "driftgate/internal/state.pb.h"
#include "lib/base/status.h"
#include "lib/base/time.h"
#include "lib/exchange/stream.h"

namespace SQLite {
class Database;
}

namespace driftgate {

// What a coordinator knows of its sensors.
class SensorTable {
 public:
  explicit SensorTable(SQLite::Database& db) : db_(db) {}

  // A blank one for a sensor that is new, unless there are too many.
  absl::StatusOr<internal::SensorRecord> Find(const std::string& name) const;
  void Put(internal::SensorRecord record, Time now);
  // By name.
  std::vector<internal::SensorRecord> List() const;
  // Of those that were last put at `time` or later.
  int CountSince(Time time) const;
  // Drops those that were last put before `time`. Their receipts stay.
  void Forget(Time time);

  std::optional<internal::Baseline> Reference(const std::string& name) const;
  void PutReference(const std::string& name, const internal::Baseline& reference);
  void DropReferences();

  // Notes that a run's numbers `first` to `last` have come, and returns how many were passed over.
  // AlreadyExists unless they are beyond all that came before.
  absl::StatusOr<int64_t> SignFor(const std::string& run, Stream stream, int64_t first,
                                  int64_t last);

 private:
  SQLite::Database& db_;
};

}  // namespace driftgate
