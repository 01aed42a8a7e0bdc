// The controller's account of what it is doing, and of why nothing is happening if so.
#include <algorithm>

#include "lib/adapt/controller.h"
#include "lib/base/text.h"

namespace driftgate {
namespace {

std::string MissingLabels(const v1::LabelProgress& progress, const std::string& kind) {
  std::string text = Counted(progress.needed() - progress.answered(), kind + " label");
  if (progress.answered() > 0)
    text += fmt::format(" ({} of {} are in)", progress.answered(), progress.needed());
  if (progress.requested() < progress.needed()) {
    text += fmt::format("; {} cannot be requested until there is more traffic or label budget",
                        progress.needed() - progress.requested());
  }
  return text;
}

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

int64_t CooldownLeft(const internal::ControllerState& state) {
  return std::max<int64_t>(0, state.trigger().cooldown_until_window() - state.windows());
}

}  // namespace

std::string Controller::WaitingFor() const {
  const v1::Proposal& open = proposal();
  switch (StateOf(state_)) {
    case v1::DAEMON_STATE_NO_MODEL:
      return fmt::format(
          "{} of flows to learn a novelty baseline from, or `driftgate models import FILE`",
          Counted(std::max<int64_t>({1, options_->training.novelty_windows - state_.windows(),
                                     CooldownLeft(state_) + 1}),
                  "more window"));
    case v1::DAEMON_STATE_FROZEN:
      if (state_.on_probation().probation().decision().ruling() == v1::RULING_REJECT)
        return "`driftgate unfreeze`, to roll back the incumbent, which failed its probation";
      return "`driftgate unfreeze`";
    case v1::DAEMON_STATE_COLLECTING:
      return open.has_training_labels() ? MissingLabels(open.training_labels(), "training")
                                        : MissingLabels(open.check_labels(), "health");
    case v1::DAEMON_STATE_TRAINING:
      return "the challenger's training to end";
    case v1::DAEMON_STATE_PROBING:
      if (is_contesting() && open.probe_labels().answered() >= open.probe_labels().needed()) {
        return fmt::format("flows on which the two models differ; {} compared so far",
                           Counted(open.probe().contested().compared(), "flow"));
      }
      if (open.probe().deferred() || !open.has_probe_labels())
        return "the next window, to go on with the probe";
      return MissingLabels(open.probe_labels(), "probe");
    case v1::DAEMON_STATE_AWAITING_APPROVAL:
      return "`driftgate promote` or `driftgate reject`";
    default:
      break;
  }
  if (policy_->input == GateInput::kOperator) return "an operator: the policy is never";
  if (LifetimeBudgetSpent()) return "an operator: the lifetime error budget is spent";
  if (state_.windows() == 0) return "enough flows to close a window";
  if (state_.trigger().has_health())
    return MissingLabels(state_.trigger().health().labels(), "health");
  if (policy_->chooses_labels) {
    if (incumbent_.model->is_novelty_baseline())
      return "labels of both classes, to train a supervised model on";
    return fmt::format(
        "drift, or labels that contradict the incumbent ({} since the last training)",
        Counted(state_.trigger().review().labels(), "label"));
  }
  if (CooldownLeft(state_) > 0)
    return "the cooldown to end in " + Counted(CooldownLeft(state_), "window");
  if (!detector_) return fmt::format("the {} monitor to trigger", monitor_->name);
  if (detector_->saturated()) return "`driftgate retrain`: the monitor's threshold is saturated";
  return fmt::format("drift: {} of the {} in a row that trigger a proposal",
                     state_.trigger().alarms_in_a_row(),
                     Counted(options_->monitor.alarms, "alarm"));
}

v1::DaemonStatus Controller::Describe() const {
  v1::DaemonStatus status;
  status.set_state(StateOf(state_));
  status.set_waiting_for(WaitingFor());
  status.set_policy(std::string(policy_->name));
  status.set_frozen(state_.frozen());
  status.set_flows(state_.flows());
  status.set_alerts(state_.alerts());
  status.set_windows(state_.windows());
  if (is_open()) *status.mutable_proposal() = proposal();
  if (state_.has_on_probation()) *status.mutable_on_probation() = state_.on_probation();
  if (schema() != nullptr) *status.mutable_schema() = *schema();
  status.set_labels_needed(LabelsNeeded(state_));
  if (const double budget = options_->gate.lifetime_alpha; budget > 0 && policy_->alpha > 0) {
    status.set_lifetime_alpha_left(LifetimeBudgetSpent() ? 0 : budget - state_.alpha_spent());
  }

  v1::MonitorStatus& monitor = *status.mutable_monitor();
  monitor.set_name(std::string(monitor_->name));
  monitor.set_alarms_in_a_row(state_.trigger().alarms_in_a_row());
  monitor.set_cooldown_windows(static_cast<int>(CooldownLeft(state_)));
  if (detector_) {
    monitor.set_threshold(detector_->threshold());
    monitor.set_saturated(detector_->saturated());
    if (state_.trigger().has_last_reading())
      *monitor.mutable_last_reading() = state_.trigger().last_reading();
  }
  return status;
}

}  // namespace driftgate
