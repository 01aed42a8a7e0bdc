#include "lib/registry/event_log.h"

#include "lib/store/sql.h"

namespace driftgate {

void EventLog::Append(v1::Event& event) {
  event.set_sequence(LastSequence() + 1);
  Query(db_, "INSERT INTO events VALUES (?, ?)", event.sequence(), event).exec();
}

std::vector<v1::Event> EventLog::After(int64_t sequence, int limit) const {
  return Query(db_, "SELECT event FROM events WHERE sequence > ? ORDER BY sequence LIMIT ?",
               sequence, limit)
      .All<v1::Event>();
}

int64_t EventLog::LastSequence() const {
  return Query(db_, "SELECT max(sequence) FROM events").OneInteger();
}

void EventLog::Prune(int64_t count) { KeepNewest(db_, "events", "sequence", count); }

}  // namespace driftgate
