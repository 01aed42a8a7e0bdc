// The controller's account of what it is doing, and of why nothing is happening if so.
#include <algorithm>

#include "lib/adapt/controller.h"
#include "lib/base/text.h"

namespace driftgate {
namespace {

v1::DaemonState StateOf(const internal::ControllerState& state) {
  switch (state.open_proposal().state()) {
    case v1::PROPOSAL_STATE_COLLECTING:
      return v1::DAEMON_STATE_COLLECTING;
    case v1::PROPOSAL_STATE_TRAINING:
      return v1::DAEMON_STATE_TRAINING;
    case v1::PROPOSAL_STATE_PROBING:
      return v1::DAEMON_STATE_PROBING;
    case v1::PROPOSAL_STATE_AWAITING_APPROVAL:
      return v1::DAEMON_STATE_AWAITING_APPROVAL;
    default:
      if (state.deployment().incumbent_version() == 0) return v1::DAEMON_STATE_NO_MODEL;
      return state.frozen() ? v1::DAEMON_STATE_FROZEN : v1::DAEMON_STATE_MONITORING;
  }
}

int LabelsNeeded(const internal::ControllerState& state) {
  const v1::Proposal& open = state.open_proposal();
  const v1::LabelProgress* awaited = &state.trigger().health().labels();
  if (open.state() == v1::PROPOSAL_STATE_PROBING) awaited = &open.probe_labels();
  if (open.state() == v1::PROPOSAL_STATE_COLLECTING) {
    awaited = open.has_training_labels() ? &open.training_labels() : &open.check_labels();
  }
  return std::max(0, awaited->needed() - awaited->answered());
}

}  // namespace

std::string Controller::WaitingFor(const StepContext& step) const {
  if (proposal_.is_open()) return proposal_.WaitingFor();
  if (incumbent() && !step.frozen && StandsBy()) return "answers about activities";
  if (!incumbent()) {
    const int64_t windows = std::max<int64_t>(
        options_->training.novelty_windows - traffic_.windows(), drift_.CooldownLeft(step) + 1);
    return fmt::format("{} of flows to learn what is usual here, or `driftgate models import FILE`",
                       Counted(windows, "more window"));
  }
  if (step.frozen && saved_.on_probation().probation().decision().ruling() == v1::RULING_REJECT)
    return "`driftgate unfreeze`, to roll back the incumbent, which failed its probation";
  if (step.frozen) return "`driftgate unfreeze`";
  if (!policy_->trigger.automatic)
    return fmt::format("an operator: the policy is {}", policy_->name);
  if (proposal_.error_budget().IsUsedUp(policy_->gate, options_->gate))
    return "an operator: the lifetime error budget is spent";
  if (traffic_.windows() == 0) return "enough flows to close a window";
  if (drift_.AwaitedLabels()) return MissingLabels(drift_.health_labels(), "health");
  if (!policy_->training.chooses_labels) return drift_.WaitingFor(step);
  if (incumbent().model->is_novelty_baseline())
    return "an answer that says attack and one that says benign, to train a model on";
  return fmt::format(
      "a change in the traffic, or answers that prove the model wrong ({} since the last training)",
      Counted(labels_.review().labels(), "label"));
}

v1::DaemonStatus Controller::Describe() const {
  const StepContext step{*options_, *policy_, traffic_, saved_.frozen()};
  v1::DaemonStatus status;
  status.set_state(StateOf(saved_));
  status.set_waiting_for(WaitingFor(step));
  status.set_policy(std::string(policy_->name));
  status.set_frozen(saved_.frozen());
  status.set_flows(saved_.flows());
  status.set_alerts(saved_.alerts());
  status.set_windows(saved_.windows());
  if (saved_.has_open_proposal()) *status.mutable_proposal() = saved_.open_proposal();
  if (saved_.has_on_probation()) *status.mutable_on_probation() = saved_.on_probation();
  if (schema() != nullptr) *status.mutable_schema() = *schema();
  status.set_labels_needed(LabelsNeeded(saved_));
  *status.mutable_monitor() = drift_.Describe(step);
  if (const double total = options_->gate.lifetime_alpha; total > 0 && policy_->gate.alpha > 0) {
    const ErrorBudget& budget = proposal_.error_budget();
    status.set_lifetime_alpha_left(
        budget.IsUsedUp(policy_->gate, options_->gate) ? 0 : total - budget.spent);
  }
  return status;
}

}  // namespace driftgate
