#include "lib/sensor/window_builder.h"

#include <algorithm>

namespace driftgate {

WindowBuilder::WindowBuilder(const WindowOptions& options, v1::FeatureSchema schema,
                             std::string run, uint64_t seed)
    : options_(options),
      schema_(std::move(schema)),
      run_(std::move(run)),
      random_(seed, "window samples"),
      contested_random_(seed, "contested samples"),
      all_(MakeSampler(options.sample_flows)),
      alerts_(MakeSampler(options.sample_alerts)) {}

std::optional<internal::Window> WindowBuilder::Add(const FlowBatch& batch, size_t row,
                                                   const BatchScores& scores) {
  const int64_t number = next_flow();
  const Verdict verdict = scores.incumbent[row];
  const auto offer = [&](Sampler& sampler, Random& random) {
    const std::optional<size_t> slot = sampler.reservoir.Offer(random);
    if (!slot) return;
    sampler.flows.Copy(*slot, batch, row);
    sampler.verdicts.resize(sampler.reservoir.size());
    sampler.verdicts[*slot] = {number, verdict};
  };
  offer(all_, random_);
  if (verdict.alert) offer(alerts_, random_);
  for (const ModelScores& shadow : scores.shadows) {
    Contest& contest = ContestOf(verdict.model_version, shadow.version);
    ++contest.compared;
    if (shadow[row].alert == verdict.alert) continue;
    offer(verdict.alert ? contest.incumbent_only : contest.shadow_only, contested_random_);
  }
  any_unscored_ = any_unscored_ || verdict.model_version == 0;

  if (const std::optional<Time> time = batch.record(row).event_time()) {
    clock_.Observe(*time);
    if (!start_) {
      start_ = clock_.now();
      elapsed_at_start_ = clock_.elapsed();
    }
  }
  return IsComplete() ? Flush() : std::nullopt;
}

WindowBuilder::Contest& WindowBuilder::ContestOf(int64_t incumbent_version,
                                                 int64_t shadow_version) {
  const std::pair versions(incumbent_version, shadow_version);
  if (const auto found = contests_.find(versions); found != contests_.end()) return found->second;
  const Sampler empty = MakeSampler(options_.sample_contested);
  return contests_.emplace(versions, Contest{0, empty, empty}).first->second;
}

bool WindowBuilder::IsComplete() const {
  if (!start_) return flows() >= options_.flows;
  const Duration span = clock_.elapsed() - elapsed_at_start_;
  return (flows() >= options_.flows && span >= options_.span) || span >= options_.max_age;
}

internal::Sample& WindowBuilder::Drain(Sampler& sampler, internal::SampleKind kind,
                                       internal::Window& window) const {
  internal::Sample& sample = *window.add_samples();
  sample.set_kind(kind);
  sample.set_population(static_cast<int64_t>(sampler.reservoir.seen()));
  for (size_t slot = 0; slot < sampler.reservoir.size(); ++slot) {
    const auto& [number, verdict] = sampler.verdicts[slot];
    v1::ScoredFlow& scored = *sample.add_flows();
    sampler.flows.ToProto(slot, *scored.mutable_flow());
    ToProto(verdict, {run_, number}, *scored.mutable_verdict());
  }
  sampler.reservoir.Clear();
  return sample;
}

std::optional<internal::Window> WindowBuilder::Flush() {
  if (flows() == 0) return std::nullopt;
  internal::Window window;
  window.set_run(run_);
  window.set_first_flow(first_flow_);
  window.set_flows(flows());
  window.set_alerts(static_cast<int64_t>(alerts_.reservoir.seen()));
  if (const std::optional<Time> start = std::exchange(start_, std::nullopt)) {
    *window.mutable_start() = ToProto(std::min(*start, *clock_.now()));
    *window.mutable_end() = ToProto(*clock_.now());
  }
  if (std::exchange(any_unscored_, false)) *window.mutable_schema() = schema_;
  first_flow_ = next_flow();
  Drain(all_, internal::SAMPLE_KIND_ALL, window);
  Drain(alerts_, internal::SAMPLE_KIND_ALERTS, window);
  for (auto& [versions, contest] : contests_) {
    for (internal::Sample* sample :
         {&Drain(contest.shadow_only, internal::SAMPLE_KIND_SHADOW_ONLY, window),
          &Drain(contest.incumbent_only, internal::SAMPLE_KIND_INCUMBENT_ONLY, window)}) {
      sample->set_incumbent_version(versions.first);
      sample->set_shadow_version(versions.second);
      sample->set_compared(contest.compared);
    }
  }
  contests_.clear();
  return window;
}

}  // namespace driftgate
