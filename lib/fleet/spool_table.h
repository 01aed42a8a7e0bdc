#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "driftgate/v1/status.pb.h"
#include "lib/fleet/stream.h"

namespace SQLite {
class Database;
}

namespace driftgate {

struct SpooledParcel {
  Stream stream;
  // Of the window's flows, or of the alerts.
  int64_t count;
  std::string bytes;
};

void CountAsLost(const SpooledParcel& parcel, v1::SpoolStatus& status);

// A sensor's parcels, first in and first out, until NATS has them.
class SpoolTable {
 public:
  explicit SpoolTable(SQLite::Database& db) : db_(db) {}

  // Over `max_bytes`, the oldest are dropped and counted. The first never is: NATS may have it
  // already, and it would then count as both lost and received.
  void Push(const SpooledParcel& parcel, int64_t max_bytes);
  std::optional<SpooledParcel> First() const { return At(0); }
  void PopFirst();
  // Counts it as lost.
  void DropFirst();

  v1::SpoolStatus Status() const;

 private:
  std::optional<SpooledParcel> At(int64_t position) const;
  // Also takes it out of `status`.
  std::optional<SpooledParcel> Take(int64_t position, v1::SpoolStatus& status);
  void Put(const v1::SpoolStatus& status);

  SQLite::Database& db_;
};

}  // namespace driftgate
