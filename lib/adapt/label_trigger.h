#pragma once

#include <optional>

#include "lib/adapt/lineage.h"
#include "lib/adapt/step.h"

namespace driftgate {

// Under a policy that chooses its labels, counts the incumbent's mistakes on those that came after
// the last training. At 1% attacks a new attack moves no monitor, so only answers can show it.
class LabelTrigger {
 public:
  explicit LabelTrigger(const internal::ControllerState& saved)
      : review_(saved.trigger().review()) {}
  void Save(internal::ControllerState& state) const;

  // Something has happened that may have brought flows to ask about, or budget to ask with.
  void Wake() { may_ask_ = true; }
  // Asks for the labels that are not yet counted and, unless `hold_questions`, for new questions.
  void RequestReview(const Lineage& lineage, bool hold_questions, StepContext& step);
  void OnTick(Time now);
  void OnClockJumped(ClockJumped jump);

  // Returns false, and counts nothing, if the event answers an outdated request.
  bool Count(const LabelsReviewed& event, const VersionedModel& incumbent);
  void CountRetractions(int64_t count) { review_.set_retractions(review_.retractions() + count); }
  // Forgets the counts, and goes on after the label with this sequence number.
  void Restart(int64_t trained_through);

  const internal::LabelReview& review() const { return review_; }
  int mistakes() const { return review_.misses() + review_.false_alerts() + review_.retractions(); }
  // Whether training should wait neither for the cooldown nor for more labels.
  bool IsUrgent(const Model& incumbent, const TrainingOptions& options) const;
  // Whether so many mistakes are waiting that an open probe should make do with its traffic so far.
  bool HasBacklog() const;
  std::optional<Cause> Fire(const Model& incumbent, const StepContext& step) const;

 private:
  internal::LabelReview review_;
  bool may_ask_ = true;
  Time asked_at_;
};

}  // namespace driftgate
