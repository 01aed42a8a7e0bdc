#include "lib/adapt/drift_trigger.h"

#include <algorithm>

#include "lib/adapt/alarms.h"
#include "lib/base/random.h"
#include "lib/base/text.h"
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

DriftTrigger::DriftTrigger(const MonitorKind& monitor, const internal::ControllerState& saved,
                           ModelPtr incumbent, std::shared_ptr<const internal::Baseline> renewed,
                           const ControllerOptions& options)
    : monitor_(&monitor),
      state_(saved.trigger()),
      baseline_epoch_(saved.baseline_epoch()),
      incumbent_(std::move(incumbent)),
      renewed_(std::move(renewed)) {
  state_.clear_review();
  if (incumbent_) Calibrate(options);
}

void DriftTrigger::Save(internal::ControllerState& state) const {
  *state.mutable_trigger() = state_;
  state.set_baseline_epoch(baseline_epoch_);
}

void DriftTrigger::Calibrate(const ControllerOptions& options) {
  if (monitor_->compare_with == nullptr) return;
  detector_ =
      std::make_shared<const DriftDetector>(baseline(), *monitor_, options.monitor, options.seed);
}

void DriftTrigger::UseBaseline(std::shared_ptr<const internal::Baseline> renewed,
                               StepContext& step) {
  renewed_ = std::move(renewed);
  Calibrate(step.options);
  step.Emit(SaveBaseline{renewed_});
  ++baseline_epoch_;
}

void DriftTrigger::OnNewIncumbent(ModelPtr incumbent, StepContext& step) {
  incumbent_ = std::move(incumbent);
  UseBaseline(nullptr, step);
  DropHealthRound(step);
  state_.clear_errors();
  if (step.traffic.windows() > 0) StartCooldown(step);
}

void DriftTrigger::RenewBaseline(const TrafficSample& traffic, StepContext& step) {
  if (traffic.empty()) return;
  UseBaseline(
      std::make_shared<const internal::Baseline>(MakeBaseline(baseline().projection(), traffic)),
      step);
  state_.set_alarms_in_a_row(0);
  step.Log(v1::EVENT_KIND_BASELINE, "the monitor's baseline is renewed from recent traffic");
}

void DriftTrigger::StartCooldown(const StepContext& step) {
  state_.set_alarms_in_a_row(0);
  state_.set_cooldown_until_window(
      step.traffic.windows() + step.traffic.WindowsFromEach(step.options.monitor.cooldown_windows));
}

int64_t DriftTrigger::CooldownLeft(const StepContext& step) const {
  return std::max<int64_t>(0, state_.cooldown_until_window() - step.traffic.windows());
}

bool DriftTrigger::IsArmed(const StepContext& step, bool urgent) const {
  if (step.frozen || (!urgent && step.traffic.windows() <= state_.cooldown_until_window()))
    return false;
  // Every policy learns a first model.
  return !incumbent_ || (step.policy.trigger.automatic && !LacksStartingAccuracy(step.policy));
}

std::optional<v1::DriftReading> DriftTrigger::Read(const WindowClosed& event, StepContext& step) {
  std::optional<v1::DriftReading> reading;
  if (event.drift) {
    // Sensors' windows interleave, so the run of alarms is that of whichever gave the last.
    state_.set_alarms_in_a_row(event.drift->run.alarms_in_a_row());
    state_.set_first_alarm_window(event.drift->run.first_alarm_window());
    state_.set_same_drift(event.drift->run.same_drift());
    reading = event.drift->reading;
    if (reading) *state_.mutable_last_reading() = *reading;
  } else if (const FeatureRows* flows = step.traffic.latest(); detector_ && flows != nullptr) {
    reading = detector_->Judge(*flows);
    if (reading && reading->alarm())
      NameMovedFeatures(baseline(), incumbent_->schema(), *flows, *reading);
    if (reading) CountReading(*reading, step.traffic.windows(), state_);
  }
  if (reading && state_.alarms_in_a_row() == 1) {
    step.Log(v1::EVENT_KIND_ALARM,
             fmt::format("alarm in window {}{}: {} is {:.3g}, over its threshold of {:.3g}{}",
                         step.traffic.windows(),
                         event.drift ? " of sensor " + event.window->sensor() : "", monitor_->name,
                         reading->score(), reading->threshold(), WhatMoved(*reading)));
  }
  return reading;
}

std::optional<Cause> DriftTrigger::Fire(StepContext& step) {
  const MonitorOptions& options = step.options.monitor;
  if (monitor_->observe_error != nullptr) return std::nullopt;
  if (!detector_) {
    if (Random(step.options.seed, "trigger", step.traffic.windows()).Unit() >= options.random_rate)
      return std::nullopt;
    return Cause{v1::TRIGGER_RANDOM, step.traffic.FirstRecentWindow(), "a random trigger"};
  }
  if (state_.alarms_in_a_row() < options.alarms) return std::nullopt;
  // A baseline of a whole day takes a day to catch up with a lasting change, and keeps alarming
  // until then. A policy that always asks for labels would notice any harm, so it only renews the
  // baseline.
  if (step.policy.training.chooses_labels && state_.same_drift() && step.traffic.SpansBaseline()) {
    StartCooldown(step);
    step.Emit(step.traffic.Sample(0));
    return std::nullopt;
  }
  state_.set_same_drift(true);
  return Cause{v1::TRIGGER_DRIFT, state_.first_alarm_window(),
               Counted(state_.alarms_in_a_row(), "alarm") + " in a row", state_.last_reading()};
}

void DriftTrigger::StartHealthRound(bool proposal_is_open, const StepContext& step) {
  if (state_.has_health() || step.frozen || !step.policy.trigger.automatic) return;
  const bool starting = LacksStartingAccuracy(step.policy);
  if (!starting && (monitor_->observe_error == nullptr || proposal_is_open)) return;
  internal::HealthRound& round = *state_.mutable_health();
  round.set_window(step.traffic.windows());
  round.mutable_labels()->set_needed(starting ? kStartingLabels
                                              : step.options.monitor.labels_per_window);
  *round.mutable_deadline() = step.LabelDeadline();
}

std::optional<Acquire> DriftTrigger::AwaitedLabels() const {
  if (!state_.has_health()) return std::nullopt;
  const int64_t window = state_.health().window();
  return Acquire{.key = {0, v1::PURPOSE_HEALTH, window},
                 .count = health_labels().needed(),
                 .first_window = window,
                 .as_of_window = window};
}

void DriftTrigger::OnTick(StepContext& step) {
  if (step.now >= FromProto(state_.health().deadline())) DropHealthRound(step);
}

void DriftTrigger::OnClockJumped(ClockJumped jump) {
  if (state_.has_health()) jump.Move(*state_.mutable_health()->mutable_deadline());
}

void DriftTrigger::DropHealthRound(StepContext& step) {
  if (state_.has_health()) step.Emit(Withdraw{0, state_.health().window()});
  state_.clear_health();
}

std::optional<Cause> DriftTrigger::OnHealthLabels(const EvidenceArrived& event, StepContext& step) {
  if (!state_.has_health() || state_.health().window() != event.key.round) return std::nullopt;
  internal::HealthRound& round = *state_.mutable_health();
  if (NoteProgress(event, *round.mutable_labels()))
    *round.mutable_deadline() = step.LabelDeadline();
  if (std::ssize(event.rows) < round.labels().needed()) return std::nullopt;
  state_.clear_health();

  if (LacksStartingAccuracy(step.policy)) {
    if (const auto accuracy = AccuracyOn(*incumbent_, event.rows).plain())
      state_.set_starting_accuracy(*accuracy);
    return std::nullopt;
  }
  if (monitor_->observe_error == nullptr) return std::nullopt;
  const std::vector<double> scores = ScoreEvidence(*incumbent_, event.rows);
  v1::DriftReading reading;
  for (size_t i = 0; i < scores.size(); ++i) {
    const bool wrong = incumbent_->Alerts(scores[i]) != IsAttack(event.rows[i]);
    if (IsKnown(event.rows[i].label()) &&
        monitor_->observe_error(wrong, *state_.mutable_errors())) {
      reading.set_alarm(true);
      state_.clear_errors();
    }
  }
  if (!reading.alarm()) return std::nullopt;
  if (const FeatureRows* flows = step.traffic.latest())
    NameMovedFeatures(baseline(), incumbent_->schema(), *flows, reading);
  step.Log(v1::EVENT_KIND_ALARM,
           fmt::format("alarm in window {}: {} finds that the error rate changed{}",
                       event.key.round, monitor_->name, WhatMoved(reading)));
  return Cause{v1::TRIGGER_ERRORS, step.traffic.FirstRecentWindow(),
               "the incumbent's error rate changed", std::move(reading)};
}

std::string DriftTrigger::WaitingFor(const StepContext& step) const {
  if (CooldownLeft(step) > 0)
    return "the cooldown to end in " + Counted(CooldownLeft(step), "window");
  if (!detector_) return fmt::format("the {} monitor to trigger", monitor_->name);
  if (detector_->saturated()) return "`driftgate retrain`: the monitor's threshold is saturated";
  return fmt::format("drift: {} of the {} in a row that trigger a proposal",
                     state_.alarms_in_a_row(), Counted(step.options.monitor.alarms, "alarm"));
}

v1::MonitorStatus DriftTrigger::Describe(const StepContext& step) const {
  v1::MonitorStatus status;
  status.set_name(std::string(monitor_->name));
  status.set_alarms_in_a_row(state_.alarms_in_a_row());
  status.set_cooldown_windows(static_cast<int>(CooldownLeft(step)));
  if (!detector_) return status;
  status.set_threshold(detector_->threshold());
  status.set_saturated(detector_->saturated());
  if (state_.has_last_reading()) *status.mutable_last_reading() = state_.last_reading();
  return status;
}

}  // namespace driftgate
