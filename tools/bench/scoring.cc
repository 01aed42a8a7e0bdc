// The kernel beside svm_predict: the same model and projected points, on one thread. The kernel's
// time includes the scores that it redoes in double precision.
#include <memory>
#include <vector>

#include <hwy/targets.h>

#include "lib/model/model.h"
#include "lib/model/rbf_kernel.h"
#include "lib/model/svm_training.h"
#include "tools/bench/bench.h"
#include "tools/bench/fma_peak.h"

namespace driftgate {
namespace {

void CountFmas(benchmark::State& state, size_t count) {
  state.counters["fma"] = {static_cast<double>(count),
                           benchmark::Counter::kIsIterationInvariantRate};
}

void FmaPeak(benchmark::State& state) {
  size_t count = 0;
  for (float value = 0; state.KeepRunning();) count = MultiplyAndAdd(value);
  CountFmas(state, count);
}

struct Scoring {
  explicit Scoring(const Workload& load)
      : workload(load),
        libsvm(load.training_points, load.training, 1),
        nodes(LibsvmModel::ToNodes(load.points)) {
    *member.mutable_preprocessing() = load.preprocessing;
    *member.mutable_svm() = libsvm.ToProto(/*merge_copies=*/false);
    for (size_t i = 0; i < nodes.rows(); ++i)
      alerts.push_back(svm_predict(libsvm.get(), nodes[i].data()) > 0);
  }

  void Libsvm(benchmark::State& state) const {
    while (state.KeepRunning()) {
      for (size_t i = 0; i < nodes.rows(); ++i)
        benchmark::DoNotOptimize(svm_predict(libsvm.get(), nodes[i].data()));
    }
    CountFlows(state, alerts.size());
    state.SetLabel(fmt::format("{} support vectors", libsvm.get()->l));
  }

  void Kernel(benchmark::State& state, bool project) const {
    const SvmScorer kernel(member.svm(), 0);
    const MemberScorer whole(member, workload.pools.schema.numbers_size(), 0);
    std::vector<double> scores(alerts.size());
    while (state.KeepRunning())
      project ? whole.Score(workload.flows, scores) : kernel.Score(workload.points, scores);
    CountFlows(state, alerts.size());
    const int64_t target = hwy::SupportedTargets();
    const size_t per_power = target == HWY_AVX3   ? kFmasPerPowerAvx512
                             : target == HWY_AVX2 ? kFmasPerPowerAvx2
                                                  : kFmasPerPower;
    const size_t per_flow = kernel.terms() * (workload.points.columns() + per_power);
    CountFmas(state, per_flow * alerts.size());
    if (!std::ranges::equal(scores, alerts, {}, [](double score) { return score > 0; })) {
      state.SkipWithError("a verdict differs from LIBSVM's");
    }
  }

  const Workload& workload;
  LibsvmModel libsvm;
  Rows<svm_node> nodes;
  internal::Member member;
  std::vector<bool> alerts;
};

}  // namespace

void RegisterScoring(const Workload& workload) {
  const auto scoring = std::make_shared<const Scoring>(workload);
  benchmark::RegisterBenchmark("score/svm_predict/baseline", [=](benchmark::State& state) {
    scoring->Libsvm(state);
  })->Unit(benchmark::kMillisecond);
  for (const bool project : {false, true}) {
    RegisterForEachTarget(project ? "score/with_projection" : "score/kernel",
                          [=](benchmark::State& state) { scoring->Kernel(state, project); });
  }
  RegisterForEachTarget("score/fma_peak", FmaPeak);
}

}  // namespace driftgate
