#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "lib/adapt/drift_trigger.h"
#include "lib/adapt/proposal.h"

namespace driftgate {

// All that a controller is restored from. Empty for a new one.
struct ControllerSnapshot {
  internal::ControllerState state;
  ModelPtr incumbent;
  // Of the open proposal.
  ModelPtr challenger;
  // The model that the one on probation replaced.
  ModelPtr replaced;
  // Null if the one in the incumbent's bundle is in force.
  std::shared_ptr<const internal::Baseline> baseline;
};

// Decides when to retrain and what to serve. It has no clock, thread, socket or file: events step
// it, and what it wants done comes back as commands. It is cheap to copy, so a caller that fails to
// carry out a step's commands goes back to a copy from before. Not thread-safe.
//
// Its parts own the state. The controller routes each event to them and keeps them in agreement.
class Controller {
 public:
  static absl::StatusOr<Controller> Create(const ControllerOptions& options,
                                           ControllerSnapshot snapshot);

  // Fails, and changes nothing, only for an operator action that does not fit the present state.
  absl::StatusOr<Commands> Step(Event event, Time now);

  // To be saved after each step, together with what its commands save.
  const internal::ControllerState& state() const { return saved_; }
  const VersionedModel& incumbent() const { return lineage_.incumbent(); }
  // What sensors should be scoring with.
  Deployment deployment() const;
  // Null until there is a model or a window.
  const v1::FeatureSchema* schema() const { return lineage_.schema(); }
  const ControllerOptions& options() const { return *options_; }
  const MonitorKind& monitor() const { return drift_.monitor(); }
  // The drift monitor's reference sample. There must be an incumbent.
  const internal::Baseline& baseline() const { return drift_.baseline(); }
  // The model that a rollback returns to, or 0.
  int64_t rollback_version() const { return lineage_.rollback_version(); }
  // The part of the status that the controller knows.
  v1::DaemonStatus Describe() const;

 private:
  Controller(const ControllerOptions& options, const Policy& policy, const MonitorKind& monitor,
             ControllerSnapshot snapshot);

  absl::Status Route(Event event, StepContext& step);
  void OnTick(Tick tick, StepContext& step);
  void OnWindow(const WindowClosed& event, StepContext& step);
  void OnEvidence(EvidenceArrived event, StepContext& step);
  void OnLabelsReviewed(const LabelsReviewed& event, StepContext& step);
  void CountRetractions(const Evidence& rows, StepContext& step);
  void LearnNoveltyBaselineIfDue(StepContext& step);
  // Where flows make up activities and nobody has trained a flow model, the analysts' answers are
  // left to the activity learner. Only imported labels, or an operator, then lead to a flow model.
  bool StandsBy() const;
  bool MayTrigger(const StepContext& step, bool urgent = false) const;
  void Expire(const std::optional<std::string>& why, StepContext& step);
  void RequestEvidence(StepContext& step);
  void Save(bool redeploy, StepContext& step);
  std::string WaitingFor(const StepContext& step) const;

  std::shared_ptr<const ControllerOptions> options_;
  const Policy* policy_;
  // As of the end of the last step.
  internal::ControllerState saved_;
  TrafficSeen traffic_;
  Lineage lineage_;
  ProposalTracker proposal_;
  DriftTrigger drift_;
  LabelTrigger labels_;
};

}  // namespace driftgate
