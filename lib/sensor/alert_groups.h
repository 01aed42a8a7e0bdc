#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <vector>

#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>

#include "lib/sensor/scoring.h"
#include "lib/sensor/suppression.h"

namespace driftgate {

// Gathers the flows that the model alerts on and that can be part of no incident, for lack of
// addresses or a time. It groups them by host and by when they came, in bounded memory and without
// losing count of any. Thread-safe.
class AlertGroups {
 public:
  // With so many groups, further sources are grouped by their destination; and with a quarter more,
  // by time alone.
  static constexpr size_t kMaxGroups = 4096;
  static constexpr size_t kMaxDistinct = 256;

  // A group is due this long after it began, by the clock or by its flows' own times.
  void SetSpan(Duration span);
  void SetSuppressions(const std::vector<Suppression>& suppressions);

  // `first` names the batch's first flow.
  void Add(const FlowBatch& batch, const ModelScores& scores, const ModelPtr& model, FlowId first,
           Time now);

  // Each alert, with the model that scored its flow.
  using Taken = std::vector<std::pair<v1::Alert, ModelPtr>>;
  // Removes the groups that are due, or all.
  Taken Take(Time now, bool all = false);
  // Adds the features that raised each score, which takes a while.
  static std::vector<v1::Alert> Explained(Taken taken);
  // The groups that Take has left.
  std::vector<v1::Alert> Peek();

  // Since it was made.
  int64_t suppressed_flows() const { return suppressed_flows_; }

 private:
  using Key = std::pair<v1::Grouping, IpAddress>;
  struct Group {
    Key key;
    v1::Alert alert;
    // The one that scored `alert.flow`.
    ModelPtr model;
    Time opened;
    Time start;
    Time end;
    absl::flat_hash_set<IpAddress> hosts;
    absl::flat_hash_set<uint16_t> ports;
  };

  static v1::Alert ToAlert(const Group& group);
  Group& GroupOf(const FlowRecord& flow, Time time, Time now);

  std::atomic<int64_t> suppressed_flows_ = 0;

  // Guards all that follows.
  std::mutex mutex_;
  Duration span_ = std::chrono::seconds(30);
  SuppressionIndex suppressions_;
  absl::node_hash_map<Key, Group> open_;
  std::vector<Group> due_;
};

}  // namespace driftgate
