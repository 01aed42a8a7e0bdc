#include "lib/adapt/proposal.h"

#include <algorithm>

#include "lib/base/enum_name.h"

namespace driftgate {
namespace {

// The training may be what kills the daemon, and each restart renews its deadline.
constexpr int kMostInterruptedTrainings = 5;

// The ruling that needs no trial, or else an undecided one.
v1::Decision DecideAtOnce(const Contest& models, const Challenger& challenger, bool imported,
                          const ErrorBudget& budget, const StepContext& step) {
  const Gate& gate = step.policy.gate;
  if (gate.needs.kind == EvidenceKind::kNone) return gate.decide({.policy = step.policy.name});
  if (budget.IsUsedUp(gate, step.options.gate))
    return MakeDecision(v1::RULING_REFER, "the lifetime error budget is spent");
  if (gate.needs.kind == EvidenceKind::kHoldout && !imported)
    return JudgeHoldout(models, challenger.holdout, step);
  v1::Decision decision = MakeDecision(v1::RULING_UNDECIDED, "the gate has no evidence yet");
  if (!step.policy.deployment.guarded) return decision;
  if (const auto veto = VetoBeforeProbe(step.options.gate, models, challenger.past_attacks))
    ApplyVeto(*veto, decision);
  return decision;
}

}  // namespace

ProposalTracker::ProposalTracker(const internal::ControllerState& saved, const Lineage& lineage,
                                 ModelPtr challenger)
    : open_(saved.open_proposal()),
      challenger_{open_.challenger_version(), std::move(challenger)},
      interrupted_trainings_(saved.interrupted_trainings()),
      last_id_(saved.last_proposal_id()),
      error_budget_{saved.levels_spent(), saved.alpha_spent()} {
  if (state() != v1::PROPOSAL_STATE_PROBING) return;
  trial_.emplace(Trial::Kind::kProbe, open_, Contest{lineage.incumbent(), challenger_},
                 saved.probe_is_skewed());
}

void ProposalTracker::Save(internal::ControllerState& state) const {
  if (is_open()) *state.mutable_open_proposal() = open_;
  if (trial_) {
    trial_->Save(*state.mutable_open_proposal());
    state.set_probe_is_skewed(trial_->skewed());
  }
  state.set_interrupted_trainings(interrupted_trainings_);
  state.set_last_proposal_id(last_id_);
  state.set_levels_spent(error_budget_.probes);
  state.set_alpha_spent(error_budget_.spent);
}

std::string ProposalTracker::WaitingFor() const {
  if (trial_) return trial_->WaitingFor();
  if (state() == v1::PROPOSAL_STATE_TRAINING) return "the challenger's training to end";
  if (state() != v1::PROPOSAL_STATE_COLLECTING) return "`driftgate promote` or `driftgate reject`";
  return open_.has_training_labels() ? MissingLabels(open_.training_labels(), "training")
                                     : MissingLabels(open_.check_labels(), "health");
}

void ProposalTracker::Begin(const Cause& cause, const Lineage& lineage, const StepContext& step) {
  Require(!is_open(), "one proposal is open at a time");
  last_open_window_ = step.traffic.windows();
  open_.set_id(++last_id_);
  open_.set_trigger(cause.trigger);
  open_.set_policy(std::string(step.policy.name));
  open_.set_incumbent_version(lineage.incumbent().version);
  *open_.mutable_create_time() = ToProto(step.now);
  open_.set_first_window(cause.first_window);
  open_.set_open_window(last_open_window_);
  if (cause.drift) *open_.mutable_drift() = *cause.drift;
  if (cause.actor) *open_.mutable_opened_by() = *cause.actor;
}

void ProposalTracker::Open(const Cause& cause, const Lineage& lineage, StepContext& step) {
  Begin(cause, lineage, step);
  if (cause.trigger == v1::TRIGGER_NO_MODEL) return StartTraining({}, cause.why, step);
  Collect(cause.why, step);
}

void ProposalTracker::OpenWith(const Cause& cause, const Challenger& challenger, Lineage& lineage,
                               StepContext& step) {
  Begin(cause, lineage, step);
  SubmitToGate(challenger, lineage, step);
}

void ProposalTracker::OpenAndCommit(const Cause& cause, VersionedModel model,
                                    std::optional<v1::Decision> decision, Lineage& lineage,
                                    StepContext& step) {
  Begin(cause, lineage, step);
  SetChallenger(model.version != 0 ? std::move(model) : lineage.Register(model.model, id(), step),
                lineage);
  if (decision) *open_.mutable_decision() = *decision;
  if (open_.decision().ruling() != v1::RULING_COMMIT)
    return Commit(cause.why, &*cause.actor, lineage, step);
  Commit(decision->reason(), nullptr, lineage, step);
}

void ProposalTracker::Enter(v1::ProposalState state, const std::string& message,
                            StepContext& step) {
  open_.set_state(state);
  ExtendDeadline(step);
  v1::Event& event = step.Log(v1::EVENT_KIND_PROPOSAL,
                              fmt::format("proposal {} {}: {}", id(), EnumWords(state), message));
  event.set_proposal_id(id());
  event.set_proposal_state(state);
}

void ProposalTracker::ExtendDeadline(const StepContext& step) {
  *open_.mutable_deadline() = state() == v1::PROPOSAL_STATE_TRAINING
                                  ? ToProto(step.now + step.options.training_deadline)
                                  : step.LabelDeadline();
}

std::optional<std::string> ProposalTracker::OnStarted(StepContext& step) {
  // Labels that were drawn for one gate do not carry another's guarantee.
  if (is_open() && open_.policy() != step.policy.name)
    return fmt::format("the policy changed to {}", step.policy.name);
  if (state() != v1::PROPOSAL_STATE_TRAINING) return std::nullopt;
  if (++interrupted_trainings_ >= kMostInterruptedTrainings) {
    return fmt::format("the daemon stopped during its training {} times; is it short of memory?",
                       interrupted_trainings_);
  }
  if (open_.trigger() == v1::TRIGGER_NO_MODEL) {
    StartTraining({}, "the daemon restarted", step);
  } else {
    // The worker died with the last process, so the labels are fetched again.
    open_.set_state(v1::PROPOSAL_STATE_COLLECTING);
    ExtendDeadline(step);
  }
  return std::nullopt;
}

// Labels are scarce, so a few requests that nobody answers do not waste the rest.
std::optional<std::string> ProposalTracker::OnTick(StepContext& step) {
  if (!is_open() || step.now < FromProto(open_.deadline())) return std::nullopt;
  const int answered = open_.training_labels().answered();
  if (state() == v1::PROPOSAL_STATE_COLLECTING && answered > 0 &&
      2 * answered >= open_.training_labels().needed()) {
    open_.mutable_training_labels()->set_needed(answered);
  } else if (!trial_ || !trial_->SkipUnanswered()) {
    return "the deadline passed while waiting for " + WaitingFor();
  }
  ExtendDeadline(step);
  return std::nullopt;
}

void ProposalTracker::OnClockJumped(ClockJumped jump) {
  if (is_open()) jump.Move(*open_.mutable_deadline());
}

void ProposalTracker::OnWindow(const internal::Window& window, StepContext& step) {
  if (trial_ && trial_->OnWindow(window, step)) ExtendDeadline(step);
}

void ProposalTracker::OnLookedBack(const LookedBack& event, StepContext& step) {
  if (trial_) trial_->OnLookedBack(event, step);
}

void ProposalTracker::OnUnfrozen(Lineage& lineage, StepContext& step) {
  if (state() == v1::PROPOSAL_STATE_AWAITING_APPROVAL &&
      open_.decision().ruling() == v1::RULING_COMMIT && !step.options.gate.approval)
    ActOnDecision(lineage, step);
}

void ProposalTracker::OnTrainingEnded(const TrainingEnded& event, Lineage& lineage,
                                      StepContext& step) {
  // The result of a proposal that has since been closed is dropped.
  if (event.proposal_id != id() || state() != v1::PROPOSAL_STATE_TRAINING) return;
  if (event.challenger.ok()) return SubmitToGate(*event.challenger, lineage, step);
  Close(v1::PROPOSAL_STATE_REJECTED, "training failed: " + MessageOf(event.challenger.status()),
        step);
}

void ProposalTracker::SetChallenger(VersionedModel challenger, const Lineage& lineage) {
  challenger_ = std::move(challenger);
  open_.set_challenger_version(challenger_.version);
  if (!lineage.incumbent()) return;
  *open_.mutable_audit() = CompareManifests(lineage.incumbent().model->bundle().manifest(),
                                            challenger_.model->bundle().manifest());
}

void ProposalTracker::SubmitToGate(const Challenger& challenger, Lineage& lineage,
                                   StepContext& step) {
  SetChallenger(lineage.Register(challenger.model, id(), step), lineage);
  if (open_.trigger() == v1::TRIGGER_NO_MODEL) {
    const std::string why = "a novelty baseline needs no gate";
    if (!lineage.incumbent() || !step.frozen) return Commit(why, nullptr, lineage, step);
    *open_.mutable_decision() = MakeDecision(v1::RULING_COMMIT, why);
  } else {
    *open_.mutable_decision() =
        DecideAtOnce({lineage.incumbent(), challenger_}, challenger,
                     open_.trigger() == v1::TRIGGER_IMPORT, error_budget_, step);
  }
  if (open_.decision().ruling() == v1::RULING_UNDECIDED) return StartTrial(lineage, step);
  ActOnDecision(lineage, step);
}

void ProposalTracker::StartTrial(const Lineage& lineage, StepContext& step) {
  open_.mutable_probe()->set_first_window(
      std::max(open_.probe().first_window(), open_.first_window()));
  std::optional<double> alpha;
  if (step.policy.gate.alpha > 0) alpha = error_budget_.Take(step.policy.gate, step.options.gate);
  trial_.emplace(Trial::Kind::kProbe, open_, Contest{lineage.incumbent(), challenger_});
  Enter(v1::PROPOSAL_STATE_PROBING,
        fmt::format("model {} is {}comparable with the incumbent; {}", challenger_.version,
                    open_.audit().comparable() ? "" : "not ", trial_->StartProbe(alpha, step)),
        step);
  step.requests_evidence = true;
}

void ProposalTracker::EndTrial() {
  if (trial_) trial_->Save(open_);
  trial_.reset();
}

void ProposalTracker::OnProbeLabels(const EvidenceArrived& event, bool hurry, Lineage& lineage,
                                    StepContext& step) {
  if (trial_->OnLabels(event, hurry, step)) ExtendDeadline(step);
  if (trial_->decision().ruling() == v1::RULING_UNDECIDED) return;
  EndTrial();
  v1::Audit& audit = *open_.mutable_audit();
  audit.set_probe_vectors_in_incumbent(
      CountSharedVectors(event.rows, lineage.incumbent().model->bundle()));
  audit.set_probe_vectors_in_challenger(
      CountSharedVectors(event.rows, challenger_.model->bundle()));
  if (step.policy.deployment.guarded) ApplyAudit(audit, *open_.mutable_decision());
  ActOnDecision(lineage, step);
}

void ProposalTracker::JudgeLatestWindow(Lineage& lineage, StepContext& step) {
  if (!trial_) return;
  trial_->JudgeLatestWindow(step);
  if (trial_->decision().ruling() == v1::RULING_UNDECIDED) return;
  EndTrial();
  ActOnDecision(lineage, step);
}

void ProposalTracker::ActOnDecision(Lineage& lineage, StepContext& step) {
  const v1::Decision decision = open_.decision();
  const bool commits = decision.ruling() == v1::RULING_COMMIT;
  if (decision.ruling() == v1::RULING_REJECT) {
    Close(v1::PROPOSAL_STATE_REJECTED, decision.reason(), step);
    if (step.traffic.SpansBaseline()) step.Emit(step.traffic.Sample(0));
  } else if (commits && !step.frozen && !step.options.gate.approval) {
    Commit(decision.reason(), nullptr, lineage, step);
  } else {
    step.Emit(Withdraw{id()});
    const char* why = step.frozen ? ", but adaptation is frozen" : ", but gate.approval is set";
    Enter(v1::PROPOSAL_STATE_AWAITING_APPROVAL, decision.reason() + (commits ? why : ""), step);
  }
}

void ProposalTracker::Commit(const std::string& why, const v1::Actor* actor, Lineage& lineage,
                             StepContext& step) {
  VersionedModel challenger = challenger_;
  const v1::Proposal committed = Close(v1::PROPOSAL_STATE_COMMITTED, why, step, actor);
  lineage.Commit(committed, std::move(challenger), step);
  // The baseline in the challenger's bundle is of the traffic when the proposal opened.
  if (step.traffic.windows() > committed.open_window())
    step.Emit(step.traffic.Sample(committed.first_window()));
}

v1::Proposal ProposalTracker::Close(v1::ProposalState state, const std::string& outcome,
                                    StepContext& step, const v1::Actor* actor) {
  if (!is_open()) return {};
  EndTrial();
  Enter(state, outcome, step);
  v1::Proposal closed = std::exchange(open_, {});
  closed.set_outcome(outcome);
  closed.clear_deadline();
  *closed.mutable_close_time() = ToProto(step.now);
  closed.set_close_window(step.traffic.windows());
  if (actor != nullptr) *closed.mutable_closed_by() = *actor;
  challenger_ = {};
  training_labels_ = nullptr;
  interrupted_trainings_ = 0;
  step.Emit(Withdraw{closed.id()});
  step.Emit(SaveProposal{closed});
  return closed;
}

}  // namespace driftgate
