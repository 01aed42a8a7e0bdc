// Benchmarks of scoring, monitors and the study, on a pair of pools or on synthetic flows.
#pragma once

#include <functional>
#include <string>

#include <benchmark/benchmark.h>

#include "lib/model/preprocessing.h"
#include "lib/study/roles.h"

namespace driftgate {

// What the paper's first model is fitted on, for seed 1, and further flows to score.
struct Workload {
  explicit Workload(const Roles& roles);

  const Pools& pools;
  Evidence training;
  internal::Preprocessing preprocessing;
  Matrix training_points;
  FeatureRows flows;
  Matrix points;
};

// Reports the time that each flow took, of so many in an iteration.
void CountFlows(benchmark::State& state, size_t flows);
// Registers NAME/TARGET for each instruction set that the processor has, the best first.
void RegisterForEachTarget(const std::string& name,
                           const std::function<void(benchmark::State&)>& run);

// A benchmark whose name ends in "/baseline" is what later ones of its group are compared with.
void RegisterScoring(const Workload& workload);
void RegisterTrees(const Workload& workload);
void RegisterMonitors(const Workload& workload);
void RegisterStudy(const Workload& workload);

}  // namespace driftgate
