#pragma once

#include <list>
#include <utility>

#include <absl/container/flat_hash_map.h>

namespace driftgate {

// A map that knows which entry was used longest ago, for tables that must stay bounded whatever
// the network sends. Its owner decides when to drop that entry. Once warm it does not allocate.
template <typename Key, typename Value>
class RecentMap {
 public:
  using Entry = std::pair<Key, Value>;

  // Null if there is none. Counts as a use.
  Value* Find(const Key& key) {
    const auto found = index_.find(key);
    if (found == index_.end()) return nullptr;
    entries_.splice(entries_.end(), entries_, found->second);
    return &found->second->second;
  }

  // The same, but it is no use.
  Value* Peek(const Key& key) {
    const auto found = index_.find(key);
    return found == index_.end() ? nullptr : &found->second->second;
  }

  // There must be no entry for `key`.
  Value& Add(const Key& key, Value value) {
    if (spare_.empty()) spare_.emplace_back();
    const auto entry = spare_.begin();
    *entry = {key, std::move(value)};
    entries_.splice(entries_.end(), spare_, entry);
    index_.emplace(key, entry);
    return entry->second;
  }

  // Replaces any entry for `key`, and drops the oldest rather than have more than `limit`.
  Value& Put(const Key& key, Value value, size_t limit) {
    Erase(key);
    if (size() > 0 && size() >= limit) EraseOldest();
    return Add(key, std::move(value));
  }

  void Erase(const Key& key) {
    const auto found = index_.find(key);
    if (found == index_.end()) return;
    spare_.splice(spare_.begin(), entries_, found->second);
    index_.erase(found);
  }

  void EraseOldest() { Erase(entries_.front().first); }

  size_t size() const { return entries_.size(); }
  // From the one used longest ago.
  const std::list<Entry>& entries() const { return entries_; }

 private:
  absl::flat_hash_map<Key, typename std::list<Entry>::iterator> index_;
  std::list<Entry> entries_;
  std::list<Entry> spare_;
};

}  // namespace driftgate
