#include "lib/sensor/window_builder.h"

#include <algorithm>

namespace driftgate {
namespace {

// Further exporters share a clock.
constexpr size_t kMaxWatermarks = 4096;
constexpr size_t kPeekedFlows = 256;

}  // namespace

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
                                                   const BatchScores& scores, uint64_t source) {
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

  const FlowRecord& flow = batch.record(row);
  if (const std::optional<Time> time = flow.event_time()) Observe(source ^ flow.exporter, *time);
  return IsComplete() ? Flush() : std::nullopt;
}

WindowBuilder::Contest& WindowBuilder::ContestOf(int64_t incumbent_version,
                                                 int64_t shadow_version) {
  const std::pair versions(incumbent_version, shadow_version);
  if (const auto found = contests_.find(versions); found != contests_.end()) return found->second;
  const Sampler empty = MakeSampler(options_.sample_contested);
  return contests_.emplace(versions, Contest{0, empty, empty}).first->second;
}

void WindowBuilder::Observe(uint64_t origin, Time time) {
  last_watermark_ =
      watermarks_.size() < kMaxWatermarks || watermarks_.contains(origin) ? origin : 0;
  Watermark& watermark = watermarks_[last_watermark_];
  watermark.clock.Observe(time);
  if (!watermark.start) {
    watermark.start = watermark.clock.now();
    watermark.elapsed_at_start = watermark.clock.elapsed();
  }
  if (leader_ == nullptr || watermark.span() > leader_->span()) leader_ = &watermark;
}

bool WindowBuilder::IsComplete() const {
  if (leader_ == nullptr) return flows() >= options_.flows;
  const Duration span = leader_->span();
  return (flows() >= options_.flows && span >= options_.span) || span >= options_.max_age;
}

internal::Sample& WindowBuilder::AddSample(const Sampler& sampler, internal::SampleKind kind,
                                           size_t most, internal::Window& window) const {
  internal::Sample& sample = *window.add_samples();
  sample.set_kind(kind);
  sample.set_population(static_cast<int64_t>(sampler.reservoir.seen()));
  const size_t held = sampler.reservoir.size();
  const size_t taken = std::min(held, most);
  for (size_t i = 0; i < taken; ++i) {
    // Evenly spaced, because a reservoir that is not full is in the order of arrival.
    const size_t slot = i * held / taken;
    const auto& [number, verdict] = sampler.verdicts[slot];
    v1::ScoredFlow& scored = *sample.add_flows();
    sampler.flows.ToProto(slot, *scored.mutable_flow());
    ToProto(verdict, {run_, number}, *scored.mutable_verdict());
  }
  return sample;
}

internal::Window WindowBuilder::Describe(size_t most) const {
  internal::Window window;
  window.set_run(run_);
  window.set_first_flow(first_flow_);
  window.set_flows(flows());
  window.set_alerts(static_cast<int64_t>(alerts_.reservoir.seen()));
  if (leader_ != nullptr) {
    *window.mutable_start() = ToProto(std::min(*leader_->start, *leader_->clock.now()));
    *window.mutable_end() = ToProto(*leader_->clock.now());
  }
  AddSample(all_, internal::SAMPLE_KIND_ALL, most, window);
  AddSample(alerts_, internal::SAMPLE_KIND_ALERTS, most, window);
  for (const auto& [versions, contest] : contests_) {
    for (internal::Sample* sample :
         {&AddSample(contest.shadow_only, internal::SAMPLE_KIND_SHADOW_ONLY, most, window),
          &AddSample(contest.incumbent_only, internal::SAMPLE_KIND_INCUMBENT_ONLY, most, window)}) {
      sample->set_incumbent_version(versions.first);
      sample->set_shadow_version(versions.second);
      sample->set_compared(contest.compared);
    }
  }
  return window;
}

internal::Window WindowBuilder::Peek() const {
  internal::Window window = Describe(kPeekedFlows);
  *window.mutable_schema() = schema_;
  return window;
}

std::optional<internal::Window> WindowBuilder::Flush() {
  if (flows() == 0) return std::nullopt;
  internal::Window window = Describe(SIZE_MAX);
  if (std::exchange(any_unscored_, false)) *window.mutable_schema() = schema_;
  first_flow_ = next_flow();
  all_.reservoir.Clear();
  alerts_.reservoir.Clear();
  contests_.clear();
  leader_ = nullptr;
  for (auto& [origin, watermark] : watermarks_) watermark.start.reset();
  return window;
}

}  // namespace driftgate
