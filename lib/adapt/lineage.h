#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/adapt/step.h"
#include "lib/adapt/trial.h"

namespace driftgate {

// The models that serve and have served: the incumbent, those that rollbacks return to, and the
// probation of the last commit. Only the incumbent is ever on probation.
class Lineage {
 public:
  // `replaced` is the model that the one on probation took over from. Either model may be null.
  Lineage(const internal::ControllerState& saved, ModelPtr incumbent, ModelPtr replaced);
  void Save(internal::ControllerState& state) const;

  // Empty while there is no model.
  const VersionedModel& incumbent() const { return incumbent_; }
  // The totals of the traffic when the incumbent began to serve.
  const internal::TrafficTotals& serving_since() const { return serving_since_; }
  // The model that a rollback returns to, or 0.
  int64_t rollback_version() const { return kept_versions_.empty() ? 0 : kept_versions_.back(); }
  // The incumbent's features or, until there is one, those of the windows. Null before either.
  const v1::FeatureSchema* schema() const;
  // Null unless the incumbent is on probation.
  const Trial* probation() const { return probation_ ? &*probation_ : nullptr; }

  // Gives a model the next version, and has it stored.
  VersionedModel Register(ModelPtr model, int64_t proposal_id, StepContext& step);
  void ServeFirst(ModelPtr model, StepContext& step);
  // Serves the challenger of a committed proposal, on probation if the policy has that.
  void Commit(const v1::Proposal& committed, VersionedModel challenger, StepContext& step);
  // `model` is the rollback_version().
  void RollBack(VersionedModel model, const std::string& why, StepContext& step);

  void OnStarted(StepContext& step);
  void OnWindow(const internal::Window& window, StepContext& step);
  void OnTick(StepContext& step);
  void OnClockJumped(ClockJumped jump);
  // Returns the reason, if the incumbent has failed its probation and is to be rolled back now.
  std::optional<std::string> OnProbationLabels(const EvidenceArrived& event, StepContext& step);

 private:
  void Serve(VersionedModel model, const std::string& why, StepContext& step);
  void EndProbation(v1::ProbationState state, const std::string& outcome, StepContext& step);

  VersionedModel incumbent_;
  internal::TrafficTotals serving_since_;
  std::optional<v1::FeatureSchema> window_schema_;
  // Oldest first.
  std::vector<int64_t> kept_versions_;
  int64_t last_version_;
  std::optional<Trial> probation_;
  // The proposal that `probation_` belongs to.
  v1::Proposal on_probation_;
};

}  // namespace driftgate
