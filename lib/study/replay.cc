#include "lib/study/replay.h"

#include <algorithm>

namespace driftgate {
namespace {

LabelOptions WithoutAnalyst(LabelOptions options) {
  options.input_only = true;
  return options;
}

}  // namespace

Replay::Replay(const LoopOptions& options, const v1::FeatureSchema& schema)
    : window_span_(options.window.span),
      analyst_(WithoutAnalyst(options.labels), options.controller.seed),
      builder_(options.window, schema, "replay", options.controller.seed) {}

absl::StatusOr<std::unique_ptr<Replay>> Replay::Start(const LoopOptions& options,
                                                      const v1::FeatureSchema& schema,
                                                      const ModelPtr& first) {
  std::unique_ptr<Replay> replay(new Replay(options, schema));
  ASSIGN_OR_RETURN(OfflineLoop loop, OfflineLoop::Start(options.controller, options.retention,
                                                        replay->analyst_, first));
  replay->loop_ = std::make_unique<OfflineLoop>(std::move(loop));
  replay->first_ = first;
  return replay;
}

absl::Status Replay::Add(const FlowBatch& batch, std::vector<Verdict>& verdicts) {
  verdicts.clear();
  closing_rows_.clear();
  const Controller& controller = loop_->controller();
  std::string scored_by = controller.state().deployment().SerializeAsString();
  scores_.Compute(controller.deployment(), batch.features());
  for (size_t row = 0; row < batch.size(); ++row) {
    const Verdict& verdict = verdicts.emplace_back(scores_.incumbent[row]);
    ++result_.flows;
    result_.alerts += verdict.alert ? 1 : 0;
    result_.accuracy.Add(batch.record(row).label, verdict.alert);
    std::optional<internal::Window> window = builder_.Add(batch, row, scores_);
    if (!window) continue;
    closing_rows_.push_back(row);
    RETURN_IF_ERROR(Close(*std::move(window)));
    if (keeps_trace_ && result_.trace.Wants(result_.windows)) RETURN_IF_ERROR(AddToTrace());
    if (!first_) first_ = controller.incumbent().model;
    const std::string deployed = controller.state().deployment().SerializeAsString();
    if (std::exchange(scored_by, deployed) != deployed)
      scores_.Compute(controller.deployment(), batch.features());
  }
  return absl::OkStatus();
}

absl::Status Replay::Close(internal::Window window) {
  ++result_.windows;
  if (!result_.start && window.has_start()) result_.start = FromProto(window.start());
  if (budget_) {
    const auto [labels, flows] = *budget_;
    analyst_.budget().Release(
        std::min(labels, labels * result_.flows / std::max<int64_t>(1, flows)));
  }
  const EventClock& clock = builder_.clock();
  if (!epoch_ && clock.now()) epoch_ = *clock.now() - clock.elapsed();
  return loop_->Close(std::move(window),
                      epoch_ ? *epoch_ + clock.elapsed() : Time(result_.windows * window_span_));
}

absl::Status Replay::AddToTrace() {
  return loop_->store().Transact([&](Tables& tables) {
    result_.labels = tables.labels.CountLabelled();
    result_.trace.Add({.window = result_.windows,
                       .time = builder_.clock().now(),
                       .flows = result_.flows,
                       .alerts = result_.alerts,
                       .labels = result_.labels,
                       .accuracy = result_.accuracy});
    return absl::OkStatus();
  });
}

absl::StatusOr<ReplayResult> Replay::Finish() {
  if (auto window = builder_.Flush()) RETURN_IF_ERROR(Close(*std::move(window)));
  RETURN_IF_ERROR(AddToTrace());
  result_.swaps = loop_->swaps();
  ASSIGN_OR_RETURN(result_.proposals, loop_->Proposals());
  result_.incumbent = loop_->controller().incumbent();
  return result_;
}

}  // namespace driftgate
