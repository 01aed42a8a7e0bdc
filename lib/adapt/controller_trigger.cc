// The controller's monitors, and when they open a proposal.
#include <algorithm>

#include "lib/adapt/alarms.h"
#include "lib/adapt/controller.h"
#include "lib/base/random.h"
#include "lib/drift/profile.h"

namespace driftgate {
namespace {

// What the `two-stage` policy measures the first incumbent on.
constexpr int kStartingLabels = 64;

std::string WhatMoved(const v1::DriftReading& reading) {
  std::string names;
  for (const v1::MovedFeature& moved : reading.moved_features()) {
    names += (names.empty() ? "; moved most: " : ", ") + Printable(moved.name());
  }
  return names;
}

}  // namespace

const internal::Baseline& Controller::baseline() const {
  return renewed_baseline_ ? *renewed_baseline_ : incumbent_.model->bundle().baseline();
}

void Controller::UseBaseline(std::shared_ptr<const internal::Baseline> renewed) {
  renewed_baseline_ = std::move(renewed);
  if (monitor_->compare_with == nullptr) return;
  detector_ = std::make_shared<const DriftDetector>(baseline(), *monitor_, options_->monitor,
                                                    options_->seed);
}

bool Controller::HasSeenBaselineSpan() const {
  return FromProto(state_.traffic_end()) - FromProto(state_.traffic_start()) >=
         options_->baseline_span;
}

void Controller::RequestTraffic(int64_t proposal_id, int64_t first_window) {
  SampleTraffic request{.proposal_id = proposal_id,
                        .reference_flows = options_->monitor.reference_flows,
                        .first_window = first_window,
                        .as_of_window = state_.windows()};
  if (HasSeenBaselineSpan())
    request.since = FromProto(state_.traffic_end()) - options_->baseline_span;
  commands_.emplace_back(request);
}

std::optional<v1::DriftReading> Controller::ReadDrift() {
  std::optional<v1::DriftReading> reading = detector_ ? detector_->Judge(*window_) : std::nullopt;
  if (!reading) return reading;
  if (reading->alarm())
    NameMovedFeatures(baseline(), incumbent_.model->schema(), *window_, *reading);
  CountReading(*reading, state_.windows(), *state_.mutable_trigger());
  TellOfNewAlarm("");
  return reading;
}

// Sensors' windows interleave, so the run of alarms is that of whichever gave the last.
std::optional<v1::DriftReading> Controller::AdoptDrift(const SensorDrift& drift,
                                                       const std::string& sensor) {
  internal::TriggerState& trigger = *state_.mutable_trigger();
  trigger.set_alarms_in_a_row(drift.run.alarms_in_a_row());
  trigger.set_first_alarm_window(drift.run.first_alarm_window());
  trigger.set_same_drift(drift.run.same_drift());
  if (!drift.reading) return std::nullopt;
  *trigger.mutable_last_reading() = *drift.reading;
  TellOfNewAlarm(" of sensor " + sensor);
  return drift.reading;
}

void Controller::TellOfNewAlarm(const std::string& where) {
  if (state_.trigger().alarms_in_a_row() != 1) return;
  const v1::DriftReading& reading = state_.trigger().last_reading();
  Tell(v1::EVENT_KIND_ALARM,
       fmt::format("alarm in window {}{}: {} is {:.3g}, over its threshold of {:.3g}{}",
                   state_.windows(), where, monitor_->name, reading.score(), reading.threshold(),
                   WhatMoved(reading)));
}

int64_t Controller::WindowsFromEach(int count) const {
  return int64_t{count} * std::max(1, state_.sensors());
}

double Controller::NextLevel() const {
  return ProposalLevel(*policy_, options_->gate, state_.levels_spent(), state_.alpha_spent());
}

bool Controller::LifetimeBudgetSpent() const { return policy_->alpha > 0 && NextLevel() == 0; }

bool Controller::MayTrigger(bool urgent) const {
  const bool lacks_start =
      policy_->input == GateInput::kCheckThenProbe && !state_.trigger().has_starting_accuracy();
  return policy_->input != GateInput::kOperator && !state_.frozen() && !is_open() && !lacks_start &&
         !LifetimeBudgetSpent() &&
         (urgent || state_.windows() > state_.trigger().cooldown_until_window());
}

void Controller::StartCooldown() {
  state_.mutable_trigger()->set_alarms_in_a_row(0);
  state_.mutable_trigger()->set_cooldown_until_window(
      state_.windows() + WindowsFromEach(options_->monitor.cooldown_windows));
}

int64_t Controller::FirstRecentWindow() const {
  return std::max<int64_t>(1, state_.windows() - WindowsFromEach(options_->monitor.alarms) + 1);
}

void Controller::ConsiderTrigger() {
  if (!MayTrigger() || monitor_->observe_error != nullptr) return;
  const internal::TriggerState& trigger = state_.trigger();
  if (!detector_) {
    if (Random(options_->seed, "trigger", state_.windows()).Unit() >= options_->monitor.random_rate)
      return;
    Open(v1::TRIGGER_RANDOM, FirstRecentWindow());
    Collect("a random trigger");
  } else if (const int alarms = trigger.alarms_in_a_row(); alarms >= options_->monitor.alarms) {
    // A baseline of a whole day takes a day to catch up with a lasting change, which has had its
    // proposal. Only a policy that keeps asking for labels can afford to wait that out.
    if (policy_->chooses_labels && trigger.same_drift() && HasSeenBaselineSpan()) {
      StartCooldown();
      return RequestTraffic(0, 0);
    }
    state_.mutable_trigger()->set_same_drift(true);
    Open(v1::TRIGGER_DRIFT, trigger.first_alarm_window());
    *proposal().mutable_drift() = trigger.last_reading();
    Collect(Counted(alarms, "alarm") + " in a row");
  }
}

// One round is open at a time, so an analyst who falls behind is asked for less.
void Controller::RequestHealthLabels() {
  internal::TriggerState& trigger = *state_.mutable_trigger();
  if (trigger.has_health() || state_.frozen() || policy_->input == GateInput::kOperator) return;
  const bool starting =
      policy_->input == GateInput::kCheckThenProbe && !trigger.has_starting_accuracy();
  if (!starting && (monitor_->observe_error == nullptr || is_open())) return;
  internal::HealthRound& round = *trigger.mutable_health();
  round.set_window(state_.windows());
  round.mutable_labels()->set_needed(starting ? kStartingLabels
                                              : options_->monitor.labels_per_window);
  *round.mutable_deadline() = ToProto(now_ + options_->label_deadline);
}

void Controller::DropHealthRound() {
  if (!state_.trigger().has_health()) return;
  commands_.emplace_back(Withdraw{0, state_.trigger().health().window()});
  state_.mutable_trigger()->clear_health();
}

void Controller::OnHealthLabels(const EvidenceArrived& event) {
  internal::TriggerState& trigger = *state_.mutable_trigger();
  if (!trigger.has_health() || trigger.health().window() != event.key.round) return;
  internal::HealthRound& round = *trigger.mutable_health();
  if (NoteProgress(event, *round.mutable_labels())) {
    *round.mutable_deadline() = ToProto(now_ + options_->label_deadline);
  }
  if (std::ssize(event.rows) < round.labels().needed()) return;
  trigger.clear_health();

  const Model& model = *incumbent_.model;
  if (policy_->input == GateInput::kCheckThenProbe && !trigger.has_starting_accuracy()) {
    if (const auto accuracy = AccuracyOn(model, event.rows).plain())
      trigger.set_starting_accuracy(*accuracy);
    return;
  }
  if (monitor_->observe_error == nullptr) return;
  const std::vector<double> scores = ScoreEvidence(model, event.rows);
  bool alarm = false;
  for (size_t i = 0; i < scores.size(); ++i) {
    if (!IsKnown(event.rows[i].label())) continue;
    if (monitor_->observe_error(model.Alerts(scores[i]) != IsAttack(event.rows[i]),
                                *trigger.mutable_errors())) {
      alarm = true;
      trigger.clear_errors();
    }
  }
  if (!alarm) return;
  v1::DriftReading reading;
  reading.set_alarm(true);
  if (window_ && window_->size() > 0)
    NameMovedFeatures(baseline(), model.schema(), *window_, reading);
  Tell(v1::EVENT_KIND_ALARM,
       fmt::format("alarm in window {}: {} finds that the error rate changed{}", event.key.round,
                   monitor_->name, WhatMoved(reading)));
  if (!MayTrigger()) return;
  Open(v1::TRIGGER_ERRORS, FirstRecentWindow());
  *proposal().mutable_drift() = std::move(reading);
  Collect("the incumbent's error rate changed");
  Pursue();
}

}  // namespace driftgate
