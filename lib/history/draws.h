// Unlabelled flows out of the retained windows.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "lib/base/random.h"
#include "lib/drift/baseline.h"
#include "lib/history/window_table.h"

namespace driftgate {

// Draws reach back at most this many windows.
inline constexpr int kWindowsInReach = 10'000;

// Up to `count` of `items`, evenly spread and ending with the last.
template <typename T>
std::vector<T> Spread(const std::vector<T>& items, size_t count) {
  std::vector<T> spread;
  count = std::min(count, items.size());
  for (size_t i = 0; i < count; ++i) spread.push_back(items[(i + 1) * items.size() / count - 1]);
  return spread;
}

// For a draw that takes no flow twice. A large window's sample is soon used up, and skipping the
// used flows would then favour small windows. So such a window gives another of its flows instead.
struct Redraws {
  std::function<bool(const std::string& flow_id)> is_used;
  // Set if a large window had next to none left.
  bool ran_out = false;
};

// Uniform over all the flows that the windows stand for, with replacement: a window in proportion
// to its count, then one of its sample.
std::vector<v1::ScoredFlow> DrawFlows(const std::vector<RetainedWindow>& windows, size_t count,
                                      const WindowTable& table, Random& random,
                                      Redraws* redraws = nullptr);

// The drift monitor's reference sample. Every window gives the same number of flows, or one flood
// would become the norm. Empty if there is too little traffic.
TrafficSample DrawTraffic(const std::vector<RetainedWindow>& windows, int reference_flows,
                          const WindowTable& table, Random random);

}  // namespace driftgate
