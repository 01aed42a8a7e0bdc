// Each monitor's cost for one window, at the study's sizes: 128 flows against a reference of 512,
// or 8 labels.
#include <algorithm>

#include "lib/drift/monitor.h"
#include "tools/bench/bench.h"

namespace driftgate {
namespace {

Matrix FirstRows(Matrix points, size_t count) {
  points.Resize(count);
  return points;
}

void ScoreWindows(benchmark::State& state, const MonitorKind& kind, const Workload& workload) {
  const auto monitor = kind.compare_with(FirstRows(workload.training_points, 512));
  // A different window each time, or the branch predictor would learn the one.
  Matrix window(128, workload.points.columns());
  const std::span<const double> all = workload.points.values();
  for (size_t first = 0; state.KeepRunning();
       first = (first + window.values().size()) % all.size()) {
    std::ranges::copy(all.subspan(first, window.values().size()), window.values().begin());
    benchmark::DoNotOptimize(monitor->Score(window));
  }
}

void ObserveErrors(benchmark::State& state, const MonitorKind& kind) {
  Random random(1, "errors");
  internal::ErrorMonitorState errors;
  while (state.KeepRunning()) {
    for (int label = 0; label < 8; ++label) {
      if (kind.observe_error(random.Unit() < 0.1, errors) || errors.seen() == 800) errors.Clear();
    }
  }
}

}  // namespace

void RegisterMonitors(const Workload& workload) {
  for (const MonitorKind& kind : Monitors()) {
    if (kind.compare_with == nullptr && kind.observe_error == nullptr) continue;
    benchmark::RegisterBenchmark(fmt::format("monitor/{}", kind.name).c_str(),
                                 [&](benchmark::State& state) {
                                   kind.compare_with != nullptr
                                       ? ScoreWindows(state, kind, workload)
                                       : ObserveErrors(state, kind);
                                 })
        ->Unit(benchmark::kMicrosecond);
  }
}

}  // namespace driftgate
