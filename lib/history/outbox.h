#pragma once

#include <cstdint>
#include <string>

#include "lib/activity/hour_tally.h"

namespace SQLite {
class Database;
}

namespace driftgate {

// Summaries on their way from the state store to the history. They are stored in the transaction
// that moves their sources on, and the history notes the last entry that it has added, so a crash
// at any moment counts each flow once. See Store::Transact.
class HistoryOutbox {
 public:
  // Where reading ended.
  struct Place {
    int64_t id = 0;
    // Unlike an id, no entry of another store or of a restored one has it.
    int64_t mark = 0;
  };

  static constexpr int64_t kMaxBytes = 128 << 20;

  explicit HistoryOutbox(SQLite::Database& db) : db_(db) {}

  // `run` and `number` are those of their Findings. Past `max_bytes` the oldest entries are
  // dropped, and their flows are counted as lost.
  void Add(const internal::HourSummaries& summaries, const std::string& run, int64_t number,
           int64_t max_bytes = kMaxBytes);

  // Adds the entries after the one with `mark`, or all if there is none, until `tally` has `most`
  // summaries. The id is 0 if the outbox is empty.
  Place Read(int64_t mark, size_t most, HourTally& tally) const;
  void RemoveThrough(int64_t id);

  // 0 if it is empty.
  int64_t LastId() const;
  int64_t Bytes() const;

 private:
  SQLite::Database& db_;
};

}  // namespace driftgate
