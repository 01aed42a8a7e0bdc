#pragma once

#include <memory>
#include <optional>
#include <string>

#include "lib/adapt/step.h"

namespace driftgate {

// Watches the traffic, or the incumbent's errors, and says when drift calls for a proposal. It owns
// the monitor's baseline, the run of alarms, the cooldown and the health labels that it waits for.
class DriftTrigger {
 public:
  // `incumbent` may be null. So may `renewed`, if the incumbent's own baseline is in force.
  DriftTrigger(const MonitorKind& monitor, const internal::ControllerState& saved,
               ModelPtr incumbent, std::shared_ptr<const internal::Baseline> renewed,
               const ControllerOptions& options);
  void Save(internal::ControllerState& state) const;

  const MonitorKind& monitor() const { return *monitor_; }
  // There must be an incumbent.
  const internal::Baseline& baseline() const {
    return renewed_ ? *renewed_ : incumbent_->bundle().baseline();
  }
  // Starts afresh, with the baseline in the new model's bundle.
  void OnNewIncumbent(ModelPtr incumbent, StepContext& step);
  void RenewBaseline(const TrafficSample& traffic, StepContext& step);
  void ForgetLastReading() { state_.clear_last_reading(); }
  // Lets a drift that goes on have another proposal, as its last one came to nothing.
  void AllowRetry() { state_.set_same_drift(false); }

  void StartCooldown(const StepContext& step);
  int64_t CooldownLeft(const StepContext& step) const;
  // Whether the policy lets anything trigger now. What is `urgent` does not wait for the cooldown.
  bool IsArmed(const StepContext& step, bool urgent) const;

  // Scores the latest window, or takes the reading that came with it from a fleet's sensor.
  std::optional<v1::DriftReading> Read(const WindowClosed& event, StepContext& step);
  // To be called after each window while a proposal may be opened.
  std::optional<Cause> Fire(StepContext& step);

  // Health labels feed a monitor of errors, or measure the first incumbent for `two-stage`. One
  // round is open at a time, so an analyst who falls behind is asked for less.
  void StartHealthRound(bool proposal_is_open, const StepContext& step);
  std::optional<Acquire> AwaitedLabels() const;
  std::optional<Cause> OnHealthLabels(const EvidenceArrived& event, StepContext& step);
  void OnTick(StepContext& step);
  void OnClockJumped(ClockJumped jump);
  const v1::LabelProgress& health_labels() const { return state_.health().labels(); }
  double starting_accuracy() const { return state_.starting_accuracy(); }

  std::string WaitingFor(const StepContext& step) const;
  v1::MonitorStatus Describe(const StepContext& step) const;

 private:
  void Calibrate(const ControllerOptions& options);
  void UseBaseline(std::shared_ptr<const internal::Baseline> renewed, StepContext& step);
  void DropHealthRound(StepContext& step);
  bool LacksStartingAccuracy(const Policy& policy) const {
    return policy.trigger.checks_incumbent && !state_.has_starting_accuracy();
  }

  const MonitorKind* monitor_;
  internal::TriggerState state_;
  int64_t baseline_epoch_;
  ModelPtr incumbent_;
  std::shared_ptr<const internal::Baseline> renewed_;
  // Null under a monitor that does not score windows.
  std::shared_ptr<const DriftDetector> detector_;
};

}  // namespace driftgate
