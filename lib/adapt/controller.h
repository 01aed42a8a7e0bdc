#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "driftgate/internal/state.pb.h"
#include "lib/adapt/messages.h"
#include "lib/adapt/options.h"
#include "lib/adapt/probe.h"
#include "lib/gate/contested.h"

namespace driftgate {

// "ana froze adaptation (an incident)".
std::string DescribeAction(const v1::Actor& actor, const std::string& did);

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
class Controller {
 public:
  static absl::StatusOr<Controller> Create(const ControllerOptions& options,
                                           ControllerSnapshot snapshot);

  // Fails, and changes nothing, only for an operator action that does not fit the present state.
  absl::StatusOr<Commands> Step(Event event, Time now);

  // To be saved after each step, together with what its commands save.
  const internal::ControllerState& state() const { return state_; }
  const VersionedModel& incumbent() const { return incumbent_; }
  // What sensors should be scoring with.
  Deployment deployment() const;
  // Null until there is a model or a window.
  const v1::FeatureSchema* schema() const;
  const ControllerOptions& options() const { return *options_; }
  const MonitorKind& monitor() const { return *monitor_; }
  // What that takes for normal traffic. There must be an incumbent.
  const internal::Baseline& baseline() const;
  // The model that a rollback returns to, or 0.
  int64_t rollback_version() const;
  // The part of the status that the controller knows.
  v1::DaemonStatus Describe() const;

 private:
  Controller() = default;

  // controller.cc: the step itself, and what is served.
  absl::Status On(Started);
  absl::Status On(Tick tick);
  absl::Status On(const WindowClosed& event);
  absl::Status On(LabelsArrived);
  absl::Status On(EvidenceArrived event);
  absl::Status On(TrafficSampled event);
  VersionedModel Register(ModelPtr model, int64_t proposal_id);
  void Serve(VersionedModel model, const std::string& why);
  void Redeploy();
  void RollBack(VersionedModel model, const std::string& why);
  v1::Event& Tell(v1::EventKind kind, std::string message);

  // controller_trigger.cc: monitors, and when they open a proposal.
  void UseBaseline(std::shared_ptr<const internal::Baseline> renewed);
  void RequestTraffic(int64_t proposal_id, int64_t first_window);
  bool HasSeenBaselineSpan() const;
  std::optional<v1::DriftReading> ReadDrift();
  std::optional<v1::DriftReading> AdoptDrift(const SensorDrift& drift, const std::string& sensor);
  void TellOfNewAlarm(const std::string& where);
  // How many windows it takes for each sensor to give about `count`.
  int64_t WindowsFromEach(int count) const;
  void ConsiderTrigger();
  // What is `urgent` does not wait for the cooldown.
  bool MayTrigger(bool urgent = false) const;
  void StartCooldown();
  double NextLevel() const;
  bool LifetimeBudgetSpent() const;
  void RequestHealthLabels();
  void OnHealthLabels(const EvidenceArrived& event);
  void DropHealthRound();
  int64_t FirstRecentWindow() const;

  // controller_labels.cc: the first day, and the labels that a policy chooses for itself.
  void ConsiderFirstModel();
  void ConsiderNewBaseline();
  void ConsultLabels();
  absl::Status On(const LabelsReviewed& event);
  void NoteRetractions(const Evidence& rows);
  void RestartReview(int64_t trained_through);
  bool LabelsAreUrgent() const;
  void TrainOnChosenLabels();

  // controller_proposal.cc: the life of the open proposal.
  bool is_open() const { return state_.has_open_proposal(); }
  v1::Proposal& proposal() { return *state_.mutable_open_proposal(); }
  const v1::Proposal& proposal() const { return state_.open_proposal(); }
  Contest contest() const { return {*incumbent_.model, *challenger_.model}; }
  void Open(v1::Trigger trigger, int64_t first_window);
  void Collect(const std::string& why);
  void Enter(v1::ProposalState state, const std::string& message);
  void ExtendDeadline();
  std::optional<Acquire> AwaitedEvidence() const;
  void Pursue();
  static bool NoteProgress(const EvidenceArrived& event, v1::LabelProgress& progress);
  void OnProposalLabels(EvidenceArrived event);
  void OnCheckLabels(const Evidence& rows);
  absl::Status On(TrainingEnded event);
  void StartTraining(Evidence labels, const std::string& why);
  void Nominate(VersionedModel challenger);
  void Challenge(const Challenger& challenger);
  v1::Decision DecideAtOnce(const Challenger& challenger) const;
  void StartProbe();
  void ActOnDecision();
  void Commit(const std::string& why);
  v1::Proposal Close(v1::ProposalState state, const std::string& outcome);
  void OnDeadline();

  // controller_contest.cc: shadow scoring and the contested probe.
  bool is_contesting() const;
  ContestRules contest_rules(double alpha) const;
  std::shared_ptr<const VectorSet> Excluded(const Contest& contest) const;
  void CountContested(const internal::Window& window, int64_t number, bool of_probation);
  absl::Status On(const LookedBack& event);
  void OnContestedLabels(const Evidence& rows);
  void Guard(std::span<const v1::Label> labels);

  // controller_probation.cc
  v1::Probation& probation() { return *state_.mutable_on_probation()->mutable_probation(); }
  EvidenceKey probation_key() const;
  void StartProbation(v1::Proposal committed, VersionedModel replaced);
  void PursueProbation();
  void OnProbationLabels(const EvidenceArrived& event);
  void OnProbationDeadline();
  void EndProbation(v1::ProbationState state, const std::string& outcome);

  // controller_operator.cc
  absl::Status On(const Retrain& action);
  absl::Status On(const Import& action);
  absl::Status On(const Promote& action);
  absl::Status On(const Reject& action);
  absl::Status On(const Rollback& action);
  absl::Status On(const Freeze& action);
  absl::Status On(const ChangeFeatures& action);
  absl::Status RequireNoProposal() const;
  absl::Status RequireServable(const VersionedModel& model) const;
  std::string Record(const v1::Actor& actor, const std::string& did);
  void Overrule(const v1::Actor& actor, const std::string& why);

  // controller_status.cc
  std::string WaitingFor() const;

  std::shared_ptr<const ControllerOptions> options_;
  const Policy* policy_ = nullptr;
  const MonitorKind* monitor_ = nullptr;

  internal::ControllerState state_;
  VersionedModel incumbent_;
  VersionedModel challenger_;
  VersionedModel replaced_;
  std::shared_ptr<const internal::Baseline> renewed_baseline_;

  // What follows is not saved, and is worked out or asked for again after a restart.
  // Null under a monitor that does not score windows.
  std::shared_ptr<const DriftDetector> detector_;
  // A sample of the latest window.
  std::shared_ptr<const FeatureRows> window_;
  // Between their arrival and that of the traffic sample.
  std::shared_ptr<const Evidence> training_labels_;

  // Whether flows had stopped at the last tick, and no window has closed since.
  bool idle_ = false;
  // Whether anything has happened since flows to ask about were last looked for.
  bool may_ask_ = true;
  Time asked_at_;
  // The newest window when the last proposal opened.
  int64_t last_open_window_ = 0;

  // Of the step under way.
  Time now_;
  Commands commands_;
};

}  // namespace driftgate
