#include "lib/sensor/judge.h"

#include "lib/sensor/explanation.h"

namespace driftgate {

void Judge::SetSuppressions(const std::vector<Suppression>& suppressions) {
  std::map<std::string, std::vector<Suppression>> by_kind;
  for (const Suppression& one : suppressions) by_kind[one.kind].push_back(one);
  suppressions_.clear();
  for (const auto& [kind, some] : by_kind) suppressions_.emplace(kind, SuppressionIndex(some));
}

void Judge::Add(const FlowBatch& batch, const ModelPtr& model, const ModelScores& scores,
                FlowId first, Time now, std::vector<const Kind*>& reasons) {
  const bool trained = model != nullptr && !model->is_novelty_baseline();
  BatchHooks hooks;
  if (trained) hooks.model_alerts = [&](size_t row) { return scores[row].alert; };
  hooks.is_suppressed = [&](const Kind& kind, const FlowRecord& flow) {
    return std::ranges::any_of(suppressions_, [&](const auto& entry) {
      return (entry.first.empty() || entry.first == kind.name) && entry.second.Covers(flow, now);
    });
  };
  const auto show = [&](size_t row, auto& scored) {
    batch.ToProto(row, *scored.mutable_flow());
    AddCommunityId(*scored.mutable_flow());
    ToProto(scores[row], {first.run, first.number + static_cast<int64_t>(row)},
            *scored.mutable_verdict());
  };
  hooks.exemplify = show;
  hooks.illustrate = [&](const Kind& kind, size_t row, v1::Alert& alert) {
    show(row, alert);
    alert.mutable_flow()->clear_label();
    if (kind.name != kModelKind || !trained || !scores[row].alert) return;
    for (v1::FeatureWeight& feature : Explain(*model, alert.flow()))
      *alert.add_features() = std::move(feature);
  };
  detection_.Observe(batch, hooks, reasons);

  static const Kind* const by_model = FindKind(kModelKind).value();
  for (size_t row = 0; row < batch.size(); ++row) {
    if (scores[row].alert && detection_.activities()[row] == 0) reasons[row] = by_model;
  }
}

}  // namespace driftgate
