#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include <absl/container/flat_hash_set.h>

namespace driftgate {

// A set that forgets an id once `limit` more have been added.
class RecentIds {
 public:
  explicit RecentIds(size_t limit) : limit_(limit) {}

  bool Has(uint64_t id) const { return ids_.contains(id); }
  void Remove(uint64_t id) { ids_.erase(id); }
  void Add(uint64_t id) {
    if (!ids_.insert(id).second) return;
    order_.push_back(id);
    if (order_.size() <= limit_) return;
    ids_.erase(order_.front());
    order_.pop_front();
  }

  // Oldest first.
  std::vector<uint64_t> List() const {
    std::vector<uint64_t> ids;
    for (const uint64_t id : order_) {
      if (Has(id)) ids.push_back(id);
    }
    return ids;
  }

 private:
  size_t limit_;
  absl::flat_hash_set<uint64_t> ids_;
  std::deque<uint64_t> order_;
};

}  // namespace driftgate
