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

struct SpooledMessage {
  Stream stream;
  // Of the window's flows, or of the alerts and reports.
  int64_t count;
  std::string bytes;
};

void CountAsLost(const SpooledMessage& message, v1::SpoolStatus& status);

// A sensor's messages, first in and first out, until NATS has them.
class SpoolTable {
 public:
  explicit SpoolTable(SQLite::Database& db) : db_(db) {}

  // Over `max_bytes`, the oldest windows are dropped and counted, and findings only once no window
  // is left. The first message never is: NATS may have it already, and it would then count as both
  // lost and received.
  void Push(const SpooledMessage& message, int64_t max_bytes);
  std::optional<SpooledMessage> First() const { return Find(FirstId()); }
  void PopFirst();
  // Counts it as lost.
  void DropFirst();

  v1::SpoolStatus Status() const;

 private:
  // These two give 0, which no message has, if there is none.
  int64_t FirstId() const;
  int64_t NextToDrop(const v1::SpoolStatus& status) const;
  std::optional<SpooledMessage> Find(int64_t id) const;
  // Also takes it out of `status`.
  std::optional<SpooledMessage> Take(int64_t id, v1::SpoolStatus& status);
  void Put(const v1::SpoolStatus& status);

  SQLite::Database& db_;
};

}  // namespace driftgate
