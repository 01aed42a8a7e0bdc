// Suricata logs some things as two events. These hold the first until the second comes.
#pragma once

#include <cstdint>
#include <deque>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "driftgate/internal/follow.pb.h"
#include "lib/flow/batch.h"

namespace driftgate {

// Makes one sighting of a DNS query and its answer, or of either alone.
class DnsLookups {
 public:
  // The id of the flow, and that of the DNS message.
  using Key = std::pair<std::string, uint16_t>;

  bool empty() const { return waiting_.empty(); }

  void Query(const Key& key, NameSighting query, FlowBatch& batch);
  // Format 1 has an event for each record of an answer, so there `more_may_follow`.
  void Answer(const Key& key, const NameSighting& answer, bool more_may_follow, FlowBatch& batch);
  // An event that is no answer has come.
  void EndAnswer(FlowBatch& batch);
  // The flow's queries will get no answer now.
  void EndFlow(const std::string& flow_id, FlowBatch& batch);
  void Flush(FlowBatch& batch, size_t limit);

  void Save(internal::HeldEveEvents& held) const;
  void Restore(const internal::HeldEveEvents& held);

 private:
  struct Lookup {
    Key key;
    NameSighting sighting;
  };
  using Place = std::list<Lookup>::iterator;

  Place Hold(const Key& key, NameSighting sighting);
  void Release(Place lookup, FlowBatch& batch);

  // Oldest first.
  std::list<Lookup> waiting_;
  std::map<Key, Place> places_;
  std::optional<Key> being_answered_;
};

// Makes one flow of the `netflow` events of its two directions. Suricata writes the client's first
// and the server's straight after, if the server sent anything.
class OneWayFlows {
 public:
  struct Half {
    // With its counts as the forward ones.
    FlowRecord flow;
    std::optional<uint8_t> tcp_flags;
  };

  bool empty() const { return waiting_.empty(); }
  void clear() { waiting_.clear(); }

  // Returns the flow that it completes, or one that has waited too long.
  std::optional<FlowRecord> Add(Half half);
  FlowRecord TakeOldest();

  void Save(internal::HeldEveEvents& held) const;
  void Restore(const internal::HeldEveEvents& held);

 private:
  std::deque<Half> waiting_;
};

}  // namespace driftgate
