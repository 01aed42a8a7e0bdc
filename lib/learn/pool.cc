#include "lib/learn/pool.h"

#include <algorithm>
#include <vector>

namespace driftgate {
namespace {

constexpr int kRowsOfAnActivity = 16;

// What is worth least is forgotten first.
auto WorthOf(const ActivityPool::Entry& entry) {
  return std::tuple(entry.sample.severity() >= v1::SEVERITY_LOW || entry.model_alerted,
                    entry.rows.size() > 1, entry.last_sampled);
}

}  // namespace

void AddRow(const internal::ActivitySample& sample, ActivityRows& rows) {
  if (rows.size() < kRowsOfAnActivity) *rows.Add()->mutable_values() = sample.features();
}

const ActivityPool::Entry& ActivityPool::Add(internal::ActivitySample sample, bool model_alerts,
                                             Time now) {
  if (entries_.size() >= kCapacity) {
    std::vector<decltype(entries_)::iterator> all;
    for (auto at = entries_.begin(); at != entries_.end(); ++at) all.push_back(at);
    std::ranges::stable_sort(all, {}, [](const auto& at) { return WorthOf(at->second); });
    for (size_t i = 0; i < kCapacity / 4; ++i) entries_.erase(all[i]);
  }
  Entry& entry = entries_[sample.activity().id()];
  if (entry.rows.empty()) entry.first_sampled = now;
  entry.last_sampled = now;
  entry.model_alerted = entry.model_alerted || model_alerts;
  AddRow(sample, entry.rows);
  entry.sample = std::move(sample);
  return entry;
}

const ActivityPool::Entry* ActivityPool::Find(const std::string& id) const {
  const auto found = entries_.find(id);
  return found == entries_.end() ? nullptr : &found->second;
}

}  // namespace driftgate
