#include "lib/history/draws.h"

#include <algorithm>
#include <map>
#include <set>

namespace driftgate {
namespace {

// A baseline reads at most this many windows.
constexpr size_t kBaselineWindows = 48;
// Smaller samples give a threshold that nothing exceeds.
constexpr size_t kFewestBaselineFlows = 64;
constexpr int kMostRedraws = 64;

}  // namespace

// Each window is read once.
std::vector<v1::ScoredFlow> DrawFlows(const std::vector<RetainedWindow>& windows, size_t count,
                                      const WindowTable& table, Random& random, Redraws* redraws) {
  std::vector<int64_t> ends;
  ends.reserve(windows.size());
  for (const RetainedWindow& window : windows)
    ends.push_back((ends.empty() ? 0 : ends.back()) + window.flows);
  std::map<int64_t, std::vector<size_t>> draws_by_window;
  for (size_t draw = 0; draw < count; ++draw) {
    const auto flow = static_cast<int64_t>(random.Below(ends.back()));
    draws_by_window[windows[std::ranges::upper_bound(ends, flow) - ends.begin()].number].push_back(
        draw);
  }
  std::vector<v1::ScoredFlow> flows(count);
  for (const auto& [number, draws] : draws_by_window) {
    const internal::Window window = table.Load(number);
    const auto& sample = SampleOf(window, internal::SAMPLE_KIND_ALL).flows();
    std::set<int> drawn;
    const auto is_used = [&](int index) {
      return redraws != nullptr && sample.size() < window.flows() &&
             (!drawn.insert(index).second || redraws->is_used(sample[index].verdict().flow_id()));
    };
    for (const size_t draw : draws) {
      int index = 0;
      int tries = 0;
      do {
        index = static_cast<int>(random.Below(sample.size()));
      } while (is_used(index) && ++tries < kMostRedraws);
      if (tries == kMostRedraws) redraws->ran_out = true;
      flows[draw] = sample[index];
    }
  }
  return flows;
}

TrafficSample DrawTraffic(const std::vector<RetainedWindow>& windows, int reference_flows,
                          const WindowTable& table, Random random) {
  const std::vector<RetainedWindow> read = Spread(windows, kBaselineWindows);
  const size_t wanted = reference_flows + TrafficSample::kCalibrationFlows;
  Evidence rows;
  for (const RetainedWindow& retained : read) {
    const internal::Window window = table.Load(retained.number);
    const auto& sample = SampleOf(window, internal::SAMPLE_KIND_ALL).flows();
    for (const size_t flow : random.Choose(wanted / read.size(), sample.size())) {
      rows.push_back(ToEvidence(sample[static_cast<int>(flow)]));
    }
  }
  if (rows.size() < kFewestBaselineFlows) return {};
  random.Shuffle(rows);
  return TrafficSample::Split(std::move(rows), reference_flows);
}

}  // namespace driftgate
