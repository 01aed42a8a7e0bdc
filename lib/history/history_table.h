#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "driftgate/v1/status.pb.h"
#include "lib/activity/hour_tally.h"
#include "lib/history/options.h"

namespace SQLite {
class Database;
}

namespace driftgate {

// How many new rows an hour of traffic may make, so that a flood from forged addresses cannot push
// real history out. Flows past a limit are folded: they count in one activity without a peer, of
// their host or else of the host 0.0.0.0. What the history knows already is never folded.
class GrowthLimit {
 public:
  static constexpr int kNewHosts = 16'384;
  static constexpr int kNewSeriesOfAHost = 4096;

  bool AdmitHost(Time hour) { return Spend(IpAddress(), hour) <= kNewHosts; }
  bool AdmitSeries(const IpAddress& host, Time hour) {
    return Spend(host, hour) <= kNewSeriesOfAHost;
  }

 private:
  int Spend(const IpAddress& host, Time hour);

  absl::flat_hash_map<std::pair<IpAddress, int64_t>, int> spent_;
};

// Writes the history, in a Store of HistoryFormat. See Store::Transact.
class HistoryTable {
 public:
  explicit HistoryTable(SQLite::Database& db) : db_(db) {}

  void Add(std::vector<HourSummary> summaries, GrowthLimit& limit, Time now);

  // Of the last entry of the HistoryOutbox that was added.
  int64_t Mark() const;
  void NoteProgress(int64_t mark, int64_t lost_flows);

  // Removes a part of the day that was written longest ago, if that day is too old or the history
  // too large. Returns whether it did. The day that was written last is never removed for size.
  bool PruneSome(const HistoryOptions& options, Time now);

  // Without the size and the problem.
  v1::HistoryStatus Describe() const;

 private:
  void RemovePartOf(int64_t day);

  SQLite::Database& db_;
};

}  // namespace driftgate
