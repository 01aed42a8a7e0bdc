// Adds flows up by activity, peer and hour, for the history.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "driftgate/internal/history.pb.h"
#include "lib/activity/activities.h"

namespace driftgate {

struct FlowCounts {
  // Sums stop here, so none overflows and each is exact as a double.
  static constexpr int64_t kMost = int64_t{1} << 52;

  void Add(const FlowCounts& more) {
    flows = std::min(flows + more.flows, kMost);
    failed = std::min(failed + more.failed, kMost);
    bytes_up = std::min(bytes_up + more.bytes_up, kMost);
    bytes_down = std::min(bytes_down + more.bytes_down, kMost);
    first_seen = std::min(first_seen, more.first_seen);
    last_seen = std::max(last_seen, more.last_seen);
  }
  int64_t bytes() const { return bytes_up + bytes_down; }
  // In which the first flow began.
  Time hour() const { return std::chrono::floor<std::chrono::hours>(first_seen); }

  int64_t flows = 0;
  int64_t failed = 0;
  int64_t bytes_up = 0;
  int64_t bytes_down = 0;
  Time first_seen = Time::max();
  Time last_seen = Time::min();
};

// See internal::HourSummary.
struct HourSummary {
  uint64_t activity = 0;
  IpAddress host;
  IpAddress peer;
  uint16_t port = 0;
  uint8_t proto = 0;
  Direction direction = Direction::kOutbound;
  std::string name;
  FlowCounts counts;
};

// Refuses what no sensor would have made.
absl::Status CheckSummaries(const internal::HourSummaries& summaries);

// Not thread-safe.
class HourTally {
 public:
  void Add(const Observation& seen);
  // CheckSummaries must accept them.
  void Add(const internal::HourSummaries& summaries);

  size_t size() const { return summaries_.size(); }
  // Drops all but the first `most` summaries, and counts their flows as lost.
  void Trim(size_t most);
  int64_t lost_flows() const { return lost_flows_; }

  // Each of these leaves it empty.
  std::vector<HourSummary> Take();
  void MoveTo(internal::HourSummaries& message);

 private:
  struct Key {
    bool operator==(const Key&) const = default;
    template <typename Hash>
    friend Hash AbslHashValue(Hash hash, const Key& key) {
      const auto [high, low] = key.peer.words();
      return Hash::combine(std::move(hash), key.activity ^ key.hour.time_since_epoch().count(),
                           high, low);
    }

    uint64_t activity;
    IpAddress peer;
    Time hour;
  };

  // A new one has no flows, and nothing but its activity and peer.
  HourSummary& SummaryOf(const Key& key);

  std::vector<HourSummary> summaries_;
  absl::flat_hash_map<Key, size_t> places_;
  int64_t lost_flows_ = 0;
};

}  // namespace driftgate
