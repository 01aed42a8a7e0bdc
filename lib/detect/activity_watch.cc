#include "lib/detect/activity_watch.h"

#include "lib/detect/signs.h"

namespace driftgate {

bool ActivityWatch::Add(const Observation& seen, v1::Severity severity, int64_t answer_id,
                        absl::FunctionRef<void(v1::ScoredFlow&)> example) {
  const ActivityScorer& scorer = knowledge_->scorer();
  if (most_samples_ == 0 && scorer.version() == 0) return false;
  // Nobody need judge what the whole site does, or the Internet's probes.
  const bool everyday = IsCommon(seen.peer) && severity < v1::SEVERITY_LOW && answer_id == 0;
  if (everyday || (seen.flow.inbound() && seen.folded) ||
      seen.flow.direction == Direction::kTransit)
    return false;

  Look& look = looks_.Get(seen.key);
  const int64_t flows = seen.activity.flows;
  const bool due = flows <= 4 || 2 * flows >= 3 * look.flows || severity > look.severity ||
                   look.model_version != scorer.version() ||
                   std::chrono::abs(seen.flow.end - look.time) >= std::chrono::hours(1);
  if (!due) return look.alerts;
  const ActivityFeatures features = FeaturesOfActivity(seen);
  look = {.time = seen.flow.end,
          .flows = flows,
          .severity = std::max<int>(look.severity, severity),
          .model_version = scorer.version(),
          .alerts = scorer.Alerts(features)};

  const bool notable = look.alerts || look.severity >= v1::SEVERITY_LOW || answer_id != 0;
  if (samples_.size() < (notable ? 4 : 1) * most_samples_) {
    internal::ActivitySample& sample = samples_.emplace_back();
    *sample.mutable_activity() = DescribeActivity(seen);
    sample.mutable_features()->Add(features.begin(), features.end());
    sample.set_severity(static_cast<v1::Severity>(look.severity));
    sample.set_answer_id(answer_id);
    example(*sample.mutable_example());
  }
  return look.alerts;
}

}  // namespace driftgate
