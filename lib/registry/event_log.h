#pragma once

#include <cstdint>
#include <vector>

#include "driftgate/v1/status.pb.h"

namespace SQLite {
class Database;
}

namespace driftgate {

// Events, in the order that they happened.
class EventLog {
 public:
  explicit EventLog(SQLite::Database& db) : db_(db) {}

  // Gives the event its sequence number.
  void Append(v1::Event& event);
  // Oldest first.
  std::vector<v1::Event> After(int64_t sequence, int limit) const;
  int64_t LastSequence() const;
  // Keeps the latest `count`.
  void Prune(int64_t count);

 private:
  SQLite::Database& db_;
};

}  // namespace driftgate
