// The tree scorer beside XGBoost's in-place batch predictor: the same 100 trees and flows, on one
// thread.
#include <algorithm>
#include <memory>
#include <vector>

#include <xgboost/c_api.h>

#include "lib/model/tree_scorer.h"
#include "lib/model/tree_training.h"
#include "tools/bench/bench.h"

namespace driftgate {
namespace {

struct Forest {
  explicit Forest(const Workload& workload)
      : flows(workload.flows),
        xgboost(FeaturesOf(workload.training).numbers, workload.training, 100) {
    *member.mutable_trees() = xgboost.ToProto();
  }

  void Xgboost(benchmark::State& state) const {
    const std::vector<float> values(flows.numbers.values().begin(), flows.numbers.values().end());
    const std::string array = fmt::format(
        R"({{"data": [{}, true], "shape": [{}, {}], "typestr": "<f4", "version": 3}})",
        reinterpret_cast<uintptr_t>(values.data()), flows.size(), flows.numbers.columns());
    constexpr const char* kMargins = R"({"type": 1, "training": false, "iteration_begin": 0,
        "iteration_end": 0, "strict_shape": false, "missing": NaN, "cache_id": 0})";
    const bst_ulong* shape = nullptr;
    bst_ulong dimensions = 0;
    const float* scores = nullptr;
    while (state.KeepRunning()) {
      if (XGBoosterPredictFromDense(xgboost.get(), array.c_str(), kMargins, nullptr, &shape,
                                    &dimensions, &scores) != 0) {
        return state.SkipWithError(XGBGetLastError());
      }
    }
    CountFlows(state, flows.size());
  }

  void Kernel(benchmark::State& state) const {
    const TreeScorer scorer(member, static_cast<int>(flows.numbers.columns()));
    std::vector<double> scores(flows.size());
    while (state.KeepRunning()) scorer.Score(flows, scores);
    CountFlows(state, flows.size());
    if (!std::ranges::equal(scores, xgboost.Score(flows.numbers)))
      state.SkipWithError("a score differs from XGBoost's");
  }

  const FeatureRows& flows;
  XgboostModel xgboost;
  internal::Member member;
};

}  // namespace

void RegisterTrees(const Workload& workload) {
  const auto forest = std::make_shared<const Forest>(workload);
  benchmark::RegisterBenchmark("trees/xgboost/baseline", [=](benchmark::State& state) {
    forest->Xgboost(state);
  })->Unit(benchmark::kMillisecond);
  RegisterForEachTarget("trees/kernel", [=](benchmark::State& state) { forest->Kernel(state); });
}

}  // namespace driftgate
