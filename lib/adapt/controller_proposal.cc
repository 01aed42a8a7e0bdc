// The life of the controller's open proposal:
// collecting -> training -> probing -> (awaiting approval) -> committed | rejected | expired.
#include <algorithm>

#include "lib/adapt/audit.h"
#include "lib/adapt/controller.h"
#include "lib/adapt/vetoes.h"
#include "lib/base/enum_name.h"
#include "lib/base/text.h"

namespace driftgate {
namespace {

// The `two-stage` policy trains only if the incumbent's accuracy fell by more than this.
constexpr double kFallNeeded = 0.05;
// How many rollbacks can follow one another.
constexpr int kVersionsKept = 64;

int TrainingLabelsNeeded(const Policy& policy, const TrainingOptions& options) {
  // Without top-up, the first model's rows stand in for half of the batch.
  const bool half = policy.old_rows == OldRows::kFirstModel && !options.top_up;
  const bool validates = policy.input == GateInput::kWindowAndValidation;
  return options.fresh_labels / (half ? 2 : 1) + (validates ? options.validation_labels : 0);
}

bool IsChecking(const v1::Proposal& proposal) {
  return proposal.has_check_labels() && !proposal.has_training_labels();
}

}  // namespace

void Controller::Open(v1::Trigger trigger, int64_t first_window) {
  state_.set_last_proposal_id(state_.last_proposal_id() + 1);
  v1::Proposal& opened = proposal();
  opened.set_id(state_.last_proposal_id());
  opened.set_trigger(trigger);
  opened.set_policy(std::string(policy_->name));
  opened.set_incumbent_version(incumbent_.version);
  *opened.mutable_create_time() = ToProto(now_);
  opened.set_first_window(first_window);
  opened.set_open_window(state_.windows());
  last_open_window_ = state_.windows();
  StartCooldown();
}

void Controller::Collect(const std::string& why) {
  if (policy_->chooses_labels) {
    proposal().mutable_training_labels()->set_needed(
        proposal().trigger() == v1::TRIGGER_OPERATOR ? 1 : options_->training.chosen_labels);
    return Enter(v1::PROPOSAL_STATE_COLLECTING, why);
  }
  const bool check_first = policy_->input == GateInput::kCheckThenProbe &&
                           proposal().trigger() != v1::TRIGGER_OPERATOR &&
                           !proposal().has_check_labels();
  const int needed = check_first ? std::max(1, options_->gate.probe_size / 2)
                                 : TrainingLabelsNeeded(*policy_, options_->training);
  (check_first ? proposal().mutable_check_labels() : proposal().mutable_training_labels())
      ->set_needed(needed);
  Enter(v1::PROPOSAL_STATE_COLLECTING,
        fmt::format("{}; asking for {} to {}", why, Counted(needed, "label"),
                    check_first ? "check the incumbent" : "train a challenger"));
}

void Controller::Enter(v1::ProposalState state, const std::string& message) {
  proposal().set_state(state);
  ExtendDeadline();
  v1::Event& event =
      Tell(v1::EVENT_KIND_PROPOSAL,
           fmt::format("proposal {} {}: {}", proposal().id(), EnumWords(state), message));
  event.set_proposal_id(proposal().id());
  event.set_proposal_state(state);
}

void Controller::ExtendDeadline() {
  const bool training = proposal().state() == v1::PROPOSAL_STATE_TRAINING;
  *proposal().mutable_deadline() =
      ToProto(now_ + (training ? options_->training_deadline : options_->label_deadline));
}

std::optional<Acquire> Controller::AwaitedEvidence() const {
  const v1::Proposal& open = proposal();
  if (open.state() == v1::PROPOSAL_STATE_COLLECTING && policy_->chooses_labels) {
    // The standing queue gathers them. Once there are enough, they only have to be fetched.
    if (open.training_labels().answered() < open.training_labels().needed()) return std::nullopt;
    return Acquire{.key = {open.id(), v1::PURPOSE_TRAINING},
                   .any_recent = options_->training.per_class};
  }
  if (open.state() == v1::PROPOSAL_STATE_COLLECTING) {
    const bool checking = IsChecking(open);
    const bool takes_any =
        !checking && options_->training.top_up && policy_->old_rows == OldRows::kAny;
    const int count = (checking ? open.check_labels() : open.training_labels()).needed();
    return Acquire{.key = {open.id(), checking ? v1::PURPOSE_HEALTH : v1::PURPOSE_TRAINING},
                   .count = count,
                   .first_window = open.first_window(),
                   .as_of_window = open.open_window(),
                   // No more than a class holds, or rows that were pushed out would pass for fresh.
                   .any_recent = takes_any ? std::max(count, options_->training.per_class) : 0};
  }
  if (open.state() == v1::PROPOSAL_STATE_PROBING && open.has_probe_labels() &&
      !open.probe().deferred()) {
    Acquire request{.key = {open.id(), v1::PURPOSE_PROBE, open.probe().round()},
                    .count = open.probe_labels().needed(),
                    .first_window = open.probe().first_window(),
                    .as_of_window = open.probe().as_of_window(),
                    .lapsed = open.probe_labels().lapsed()};
    if (const auto& picks = open.probe().contested().picks(); is_contesting()) {
      request.picks.emplace(picks.begin(), picks.end());
    } else if (open.probe_labels().requested() < request.count) {
      request.excluded = Excluded(contest());
    }
    return request;
  }
  return std::nullopt;
}

// Asks again for whatever is awaited. The proposal goes first, as it has first call on the budget.
void Controller::Pursue() {
  if (const std::optional<Acquire> awaited = AwaitedEvidence()) {
    commands_.emplace_back(*awaited);
  } else if (state_.open_proposal().state() == v1::PROPOSAL_STATE_PROBING &&
             policy_->decide_unlabelled != nullptr && window_ && window_->size() > 0) {
    *proposal().mutable_decision() = JudgeUnlabelled(*policy_, contest(), *window_);
    ActOnDecision();
  }
  if (state_.has_on_probation()) PursueProbation();
  if (state_.trigger().has_health()) {
    const internal::HealthRound& round = state_.trigger().health();
    commands_.emplace_back(Acquire{.key = {0, v1::PURPOSE_HEALTH, round.window()},
                                   .count = round.labels().needed(),
                                   .first_window = round.window(),
                                   .as_of_window = round.window()});
  }
}

// Returns whether there is a new answer.
bool Controller::NoteProgress(const EvidenceArrived& event, v1::LabelProgress& progress) {
  const bool advanced = event.answered > progress.answered();
  progress.set_requested(event.requested);
  progress.set_answered(event.answered);
  return advanced;
}

void Controller::OnProposalLabels(EvidenceArrived event) {
  const v1::Purpose purpose = event.key.purpose;
  if (purpose == v1::PURPOSE_TRAINING && policy_->chooses_labels) {
    return StartTraining(
        std::move(event.rows),
        Counted(proposal().training_labels().answered(), "label") + " since the last training");
  }
  v1::LabelProgress& progress = purpose == v1::PURPOSE_PROBE ? *proposal().mutable_probe_labels()
                                : purpose == v1::PURPOSE_TRAINING
                                    ? *proposal().mutable_training_labels()
                                    : *proposal().mutable_check_labels();
  if (NoteProgress(event, progress)) ExtendDeadline();
  const int needed = progress.needed();

  if (purpose == v1::PURPOSE_PROBE) {
    if (is_contesting()) {
      OnContestedLabels(event.rows);
    } else {
      JudgeProbe(*policy_, options_->gate, contest(), event.rows, proposal());
    }
    if (proposal().decision().ruling() != v1::RULING_UNDECIDED) {
      v1::Audit& audit = *proposal().mutable_audit();
      audit.set_probe_vectors_in_incumbent(
          CountSharedVectors(event.rows, incumbent_.model->bundle()));
      audit.set_probe_vectors_in_challenger(
          CountSharedVectors(event.rows, challenger_.model->bundle()));
      ActOnDecision();
    } else if (progress.needed() > needed) {
      Pursue();
    }
  } else if (event.answered >= needed && purpose == v1::PURPOSE_HEALTH) {
    OnCheckLabels(event.rows);
  } else if (event.answered >= needed) {
    // People volunteer labels for alerts, mostly. With those flows in training, what is left of
    // their windows no longer stands for the traffic.
    if (event.volunteered) proposal().mutable_probe()->set_first_window(state_.windows() + 1);
    StartTraining(std::move(event.rows), Counted(event.answered, "label") + " arrived");
  }
}

void Controller::StartTraining(Evidence labels, const std::string& why) {
  training_labels_ = std::make_shared<const Evidence>(std::move(labels));
  commands_.emplace_back(Withdraw{proposal().id()});
  Enter(v1::PROPOSAL_STATE_TRAINING, why);
  RequestTraffic(proposal().id(), proposal().first_window());
}

void Controller::OnCheckLabels(const Evidence& rows) {
  const double start = state_.trigger().starting_accuracy();
  const double accuracy = AccuracyOn(*incumbent_.model, rows).plain().value_or(start);
  const std::string finding =
      fmt::format("the incumbent's accuracy is {:.1f}%, against {:.1f}% at the start",
                  100 * accuracy, 100 * start);
  if (accuracy >= start - kFallNeeded) {
    Close(v1::PROPOSAL_STATE_REJECTED, finding);
  } else {
    Collect(finding);
    Pursue();
  }
}

absl::Status Controller::On(TrainingEnded event) {
  // The result of a proposal that has since been closed is dropped.
  const v1::Proposal& open = state_.open_proposal();
  if (open.id() != event.proposal_id || open.state() != v1::PROPOSAL_STATE_TRAINING) {
    return absl::OkStatus();
  }
  if (event.challenger.ok()) {
    Challenge(*event.challenger);
  } else {
    Close(v1::PROPOSAL_STATE_REJECTED, "training failed: " + MessageOf(event.challenger.status()));
  }
  return absl::OkStatus();
}

void Controller::Nominate(VersionedModel challenger) {
  challenger_ = std::move(challenger);
  proposal().set_challenger_version(challenger_.version);
  if (!incumbent_) return;
  *proposal().mutable_audit() = CompareManifests(incumbent_.model->bundle().manifest(),
                                                 challenger_.model->bundle().manifest());
}

void Controller::Challenge(const Challenger& challenger) {
  Nominate(Register(challenger.model, proposal().id()));
  if (proposal().trigger() == v1::TRIGGER_NO_MODEL) {
    const std::string why = "a novelty baseline needs no gate";
    if (!incumbent_ || !state_.frozen()) return Commit(why);
    *proposal().mutable_decision() = MakeDecision(v1::RULING_COMMIT, why);
    return ActOnDecision();
  }
  *proposal().mutable_decision() = DecideAtOnce(challenger);
  if (proposal().decision().ruling() == v1::RULING_UNDECIDED) return StartProbe();
  ActOnDecision();
}

v1::Decision Controller::DecideAtOnce(const Challenger& challenger) const {
  if (policy_->input == GateInput::kNone) {
    return MakeDecision(v1::RULING_COMMIT, fmt::format("the {} policy has no gate", policy_->name));
  }
  if (policy_->input == GateInput::kOperator) {
    return MakeDecision(v1::RULING_REFER, "the never policy commits nothing by itself");
  }
  if (LifetimeBudgetSpent())
    return MakeDecision(v1::RULING_REFER, "the lifetime error budget is spent");
  if (policy_->input == GateInput::kHoldout && proposal().trigger() != v1::TRIGGER_IMPORT) {
    return JudgeHoldout(*policy_, options_->gate, contest(), challenger.holdout);
  }
  v1::Decision decision = MakeDecision(v1::RULING_UNDECIDED, "the gate has no evidence yet");
  if (policy_->guarded) {
    if (const auto veto = VetoOnSight(options_->gate, contest(), challenger.past_attacks))
      ApplyVeto(*veto, decision);
  }
  return decision;
}

void Controller::StartProbe() {
  v1::Proposal& open = proposal();
  v1::ProbePlan& plan = *open.mutable_probe();
  plan.set_first_window(std::max(plan.first_window(), open.first_window()));
  plan.set_as_of_window(state_.windows());
  std::string next = "it will be judged on the latest window";
  if (policy_->input == GateInput::kContested) {
    plan.mutable_contested();
    open.mutable_probe_labels();
    next = "it is scored in the shadow, to find the flows on which the two differ";
  } else if (policy_->decide != nullptr) {
    open.mutable_probe_labels()->set_needed(FirstProbeSize(*policy_, options_->gate));
    next = "asking for " + Counted(open.probe_labels().needed(), "probe label");
  }
  if (policy_->alpha > 0) plan.set_alpha(NextLevel());
  if (policy_->alpha > 0 && options_->gate.lifetime_alpha > 0) {
    state_.set_levels_spent(state_.levels_spent() + 1);
    state_.set_alpha_spent(state_.alpha_spent() + plan.alpha());
  }
  Enter(v1::PROPOSAL_STATE_PROBING,
        fmt::format("model {} is {}comparable with the incumbent; {}", challenger_.version,
                    open.audit().comparable() ? "" : "not ", next));
  if (is_contesting()) Redeploy();
  Pursue();
}

void Controller::ActOnDecision() {
  const v1::Decision decision = proposal().decision();
  const bool commits = decision.ruling() == v1::RULING_COMMIT;
  if (decision.ruling() == v1::RULING_REJECT) {
    Close(v1::PROPOSAL_STATE_REJECTED, decision.reason());
    if (HasSeenBaselineSpan()) RequestTraffic(0, 0);
  } else if (commits && !state_.frozen() && !options_->gate.approval) {
    Commit(decision.reason());
  } else {
    const bool was_contesting = is_contesting();
    commands_.emplace_back(Withdraw{proposal().id()});
    const char* why = state_.frozen() ? ", but adaptation is frozen" : ", but gate.approval is set";
    Enter(v1::PROPOSAL_STATE_AWAITING_APPROVAL, decision.reason() + (commits ? why : ""));
    if (was_contesting) Redeploy();
  }
}

void Controller::Commit(const std::string& why) {
  VersionedModel challenger = challenger_;
  const v1::Proposal committed = Close(v1::PROPOSAL_STATE_COMMITTED, why);
  if (state_.has_on_probation()) {
    EndProbation(
        v1::PROBATION_STATE_KEPT,
        fmt::format("its probation is cut short, as model {} takes its place", challenger.version));
  }
  if (incumbent_) {
    auto& kept = *state_.mutable_kept_versions();
    if (kept.size() == kVersionsKept) kept.erase(kept.begin());
    kept.Add(incumbent_.version);
    // A model of other features cannot be scored in the shadow.
    if (policy_->guarded && committed.trigger() != v1::TRIGGER_NO_MODEL &&
        committed.trigger() != v1::TRIGGER_FEATURES)
      StartProbation(committed, incumbent_);
  }
  Serve(std::move(challenger), fmt::format("proposal {} is committed", committed.id()));
  // Otherwise the baseline in the challenger's bundle is already of the present traffic.
  if (state_.windows() > committed.open_window()) RequestTraffic(0, committed.first_window());
}

// Returns it as it is saved.
v1::Proposal Controller::Close(v1::ProposalState state, const std::string& outcome) {
  const bool was_contesting = is_contesting();
  Enter(state, outcome);
  v1::Proposal closed = std::move(proposal());
  closed.set_outcome(outcome);
  closed.clear_deadline();
  *closed.mutable_close_time() = ToProto(now_);
  closed.set_close_window(state_.windows());
  state_.clear_open_proposal();
  state_.clear_interrupted_trainings();
  if (state == v1::PROPOSAL_STATE_EXPIRED) state_.mutable_trigger()->set_same_drift(false);
  challenger_ = {};
  training_labels_ = nullptr;
  commands_.emplace_back(Withdraw{closed.id()});
  commands_.emplace_back(SaveProposal{closed});
  if (was_contesting) Redeploy();
  return closed;
}

// Labels are scarce: a few requests that nobody answers do not waste the rest.
void Controller::OnDeadline() {
  const auto most_arrived = [](const v1::LabelProgress& labels) {
    return labels.answered() > 0 && 2 * labels.answered() >= labels.needed();
  };
  const v1::Proposal& open = proposal();
  if (open.state() == v1::PROPOSAL_STATE_COLLECTING && most_arrived(open.training_labels())) {
    proposal().mutable_training_labels()->set_needed(open.training_labels().answered());
    ExtendDeadline();
  } else if (const v1::LabelProgress& probe = open.probe_labels();
             open.state() == v1::PROPOSAL_STATE_PROBING && most_arrived(probe) &&
             probe.lapsed() < probe.requested() && probe.answered() < probe.requested()) {
    proposal().mutable_probe_labels()->set_lapsed(probe.requested());
    ExtendDeadline();
  } else {
    Close(v1::PROPOSAL_STATE_EXPIRED, "the deadline passed while waiting for " + WaitingFor());
  }
}

}  // namespace driftgate
