#pragma once

#include <memory>
#include <optional>
#include <string>

#include "lib/adapt/error_budget.h"
#include "lib/adapt/label_trigger.h"
#include "lib/adapt/lineage.h"

namespace driftgate {

// Takes one proposal at a time through its states:
//   collecting -> training -> probing -> (awaiting approval) -> committed | rejected | expired.
// An open proposal always has a deadline, a challenger from the end of its training, and a trial
// while it is probing. Closing it withdraws its label requests.
class ProposalTracker {
 public:
  // `challenger` is null unless the saved proposal has one.
  ProposalTracker(const internal::ControllerState& saved, const Lineage& lineage,
                  ModelPtr challenger);
  void Save(internal::ControllerState& state) const;

  bool is_open() const { return open_.id() != 0; }
  // These two are 0 if none is open.
  int64_t id() const { return open_.id(); }
  v1::ProposalState state() const { return open_.state(); }
  v1::Trigger trigger() const { return open_.trigger(); }
  int64_t last_id() const { return last_id_; }
  // The newest window when the last proposal opened. It is 0 after a restart.
  int64_t last_open_window() const { return last_open_window_; }
  const VersionedModel& challenger() const { return challenger_; }
  const Trial* trial() const { return trial_ ? &*trial_ : nullptr; }
  const ErrorBudget& error_budget() const { return error_budget_; }
  std::optional<Acquire> AwaitedLabels(const StepContext& step) const;
  std::string WaitingFor() const;

  // The three ways in. None may be open. The first collects labels or, for a novelty baseline,
  // trains at once; the second sends a finished model to the gate; the third commits one without,
  // and registers it first if it has no version.
  void Open(const Cause& cause, const Lineage& lineage, StepContext& step);
  void OpenWith(const Cause& cause, const Challenger& challenger, Lineage& lineage,
                StepContext& step);
  void OpenAndCommit(const Cause& cause, VersionedModel model, std::optional<v1::Decision> decision,
                     Lineage& lineage, StepContext& step);

  // The ways out. `actor` is set where an operator does it. Close does nothing if none is open.
  void Commit(const std::string& why, const v1::Actor* actor, Lineage& lineage, StepContext& step);
  v1::Proposal Close(v1::ProposalState state, const std::string& outcome, StepContext& step,
                     const v1::Actor* actor = nullptr);

  // These two return the reason, if the proposal must expire.
  std::optional<std::string> OnStarted(StepContext& step);
  std::optional<std::string> OnTick(StepContext& step);
  void OnClockJumped(ClockJumped jump);
  void OnWindow(const internal::Window& window, StepContext& step);
  void OnLookedBack(const LookedBack& event, StepContext& step);
  void OnUnfrozen(Lineage& lineage, StepContext& step);

  // Under a policy that chooses its labels. Returns whether `labels` were enough to act on.
  bool OnChosenLabels(const LabelTrigger& labels, const Model& incumbent, StepContext& step);
  // The `two-stage` policy goes on only if the incumbent has fallen from its `starting_accuracy`.
  void OnCheckLabels(const EvidenceArrived& event, const Model& incumbent, double starting_accuracy,
                     StepContext& step);
  void OnTrainingLabels(EvidenceArrived event, StepContext& step);
  void OnTrafficSampled(TrafficSampled event, const Lineage& lineage, StepContext& step);
  void OnTrainingEnded(const TrainingEnded& event, Lineage& lineage, StepContext& step);
  void OnProbeLabels(const EvidenceArrived& event, bool hurry, Lineage& lineage, StepContext& step);
  void JudgeLatestWindow(Lineage& lineage, StepContext& step);

 private:
  // proposal.cc: opening, the gate and closing.
  void Begin(const Cause& cause, const Lineage& lineage, const StepContext& step);
  void Enter(v1::ProposalState state, const std::string& message, StepContext& step);
  void ExtendDeadline(const StepContext& step);
  void SetChallenger(VersionedModel challenger, const Lineage& lineage);
  void SubmitToGate(const Challenger& challenger, Lineage& lineage, StepContext& step);
  void StartTrial(const Lineage& lineage, StepContext& step);
  void EndTrial();
  void ActOnDecision(Lineage& lineage, StepContext& step);

  // proposal_training.cc: from the first label request to the training job.
  void Collect(const std::string& why, StepContext& step);
  void StartTraining(Evidence labels, const std::string& why, StepContext& step);

  v1::Proposal open_;
  VersionedModel challenger_;
  std::optional<Trial> trial_;
  // Held from their arrival until the traffic sample for the challenger's baseline is in.
  std::shared_ptr<const Evidence> training_labels_;
  int interrupted_trainings_;
  int64_t last_id_;
  int64_t last_open_window_ = 0;
  ErrorBudget error_budget_;
};

}  // namespace driftgate
