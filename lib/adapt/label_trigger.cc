#include "lib/adapt/label_trigger.h"

#include "lib/base/text.h"

namespace driftgate {
namespace {

// With no new window or answer, requests still lapse and budget still frees up.
constexpr Duration kAskInterval = std::chrono::minutes(1);
// One miss is urgent. False alerts cost less, and it takes this many.
constexpr int kUrgentFalseAlerts = 8;
constexpr int kBacklogMisses = 3;

}  // namespace

void LabelTrigger::Save(internal::ControllerState& state) const {
  *state.mutable_trigger()->mutable_review() = review_;
}

void LabelTrigger::OnTick(Time now) {
  if (now - asked_at_ >= kAskInterval) Wake();
}

void LabelTrigger::OnClockJumped(ClockJumped jump) { asked_at_ += jump.by; }

void LabelTrigger::RequestReview(const Lineage& lineage, bool hold_questions, StepContext& step) {
  if (!step.policy.training.chooses_labels || !lineage.incumbent()) return;
  const bool may_ask = may_ask_ && !hold_questions && !step.frozen;
  if (may_ask) {
    may_ask_ = false;
    asked_at_ = step.now;
  }
  step.Emit(ReviewLabels{.incumbent = lineage.incumbent(),
                         .may_ask = may_ask,
                         .first_window = lineage.serving_since().windows() + 1,
                         .after_label = review_.counted_through()});
}

bool LabelTrigger::Count(const LabelsReviewed& event, const VersionedModel& incumbent) {
  if (event.incumbent_version != incumbent.version ||
      event.after_label != review_.counted_through())
    return false;
  review_.set_counted_through(event.last_label);
  const Accuracy found = AccuracyOn(*incumbent.model, event.rows);
  review_.set_labels(review_.labels() + found.benign + found.attacks);
  review_.set_attacks(review_.attacks() + found.attacks);
  review_.set_misses(review_.misses() + found.attacks - found.attacks_caught);
  review_.set_false_alerts(review_.false_alerts() + found.false_alerts);
  return true;
}

void LabelTrigger::Restart(int64_t trained_through) {
  review_.Clear();
  review_.set_trained_through(trained_through);
  review_.set_counted_through(trained_through);
}

bool LabelTrigger::IsUrgent(const Model& incumbent, const TrainingOptions& options) const {
  if (incumbent.is_novelty_baseline()) {
    return review_.attacks() > 0 && review_.attacks() < review_.labels() &&
           2 * review_.labels() >= options.chosen_labels;
  }
  return review_.misses() > 0 || review_.retractions() > 0 ||
         review_.false_alerts() >= kUrgentFalseAlerts;
}

bool LabelTrigger::HasBacklog() const {
  return review_.misses() >= kBacklogMisses || review_.false_alerts() >= kUrgentFalseAlerts;
}

std::optional<Cause> LabelTrigger::Fire(const Model& incumbent, const StepContext& step) const {
  // A novelty baseline is expected to raise false alerts.
  const bool overdue = review_.labels() >= step.options.training.chosen_labels && mistakes() > 0 &&
                       !incumbent.is_novelty_baseline();
  if (!overdue && !IsUrgent(incumbent, step.options.training)) return std::nullopt;
  std::string why = fmt::format(
      "on {} the incumbent had {} missed and {}", Counted(review_.labels(), "new label"),
      Counted(review_.misses(), "attack"), Counted(review_.false_alerts(), "false alert"));
  if (review_.retractions() > 0)
    why += fmt::format(", and {} that were trained on are retracted", review_.retractions());
  return Cause{v1::TRIGGER_LABELS, step.traffic.FirstRecentWindow(), std::move(why)};
}

}  // namespace driftgate
