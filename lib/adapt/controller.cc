#include "lib/adapt/controller.h"

#include "lib/adapt/alarms.h"
#include "lib/base/random.h"
#include "lib/flow/window.h"

namespace driftgate {
namespace {

// With no new window or answer, requests still lapse and budget still frees up.
constexpr Duration kAskInterval = std::chrono::minutes(1);
// The training may be what kills the daemon, and each restart renews its deadline.
constexpr int kMostInterruptedTrainings = 5;

}  // namespace

absl::StatusOr<Controller> Controller::Create(const ControllerOptions& options,
                                              ControllerSnapshot snapshot) {
  Controller controller;
  controller.options_ = std::make_shared<const ControllerOptions>(options);
  ASSIGN_OR_RETURN(controller.policy_, FindPolicy(options.policy));
  const std::string_view own_monitor = controller.policy_->monitor;
  ASSIGN_OR_RETURN(controller.monitor_,
                   FindMonitor(own_monitor.empty() ? options.monitor.name : own_monitor));
  controller.state_ = std::move(snapshot.state);
  controller.incumbent_ = {controller.state_.deployment().incumbent_version(),
                           std::move(snapshot.incumbent)};
  controller.challenger_ = {controller.state_.open_proposal().challenger_version(),
                            std::move(snapshot.challenger)};
  controller.replaced_ = {controller.state_.on_probation().incumbent_version(),
                          std::move(snapshot.replaced)};
  if (controller.incumbent_) controller.UseBaseline(std::move(snapshot.baseline));
  return controller;
}

absl::StatusOr<Commands> Controller::Step(Event event, Time now) {
  now_ = now;
  const std::string before = state_.open_proposal().SerializeAsString();
  const std::string probation_before = state_.on_probation().SerializeAsString();
  RETURN_IF_ERROR(std::visit([this](auto& happened) { return On(std::move(happened)); }, event));
  if (is_open() && proposal().SerializeAsString() != before) {
    commands_.emplace_back(SaveProposal{proposal()});
  }
  if (state_.has_on_probation() && state_.on_probation().SerializeAsString() != probation_before) {
    commands_.emplace_back(SaveProposal{state_.on_probation()});
  }
  for (Command& command : commands_) {
    if (auto* announce = std::get_if<Announce>(&command)) {
      announce->event.set_incumbent_version(incumbent_.version);
    }
  }
  return std::exchange(commands_, {});
}

absl::Status Controller::On(Started) {
  if (state_.has_on_probation() && !policy_->guarded) {
    EndProbation(v1::PROBATION_STATE_KEPT, fmt::format("the policy changed to {}", policy_->name));
  }
  const bool interrupted = state_.open_proposal().state() == v1::PROPOSAL_STATE_TRAINING;
  if (interrupted) state_.set_interrupted_trainings(state_.interrupted_trainings() + 1);
  if (is_open() && proposal().policy() != policy_->name) {
    // Labels that were drawn for one gate do not carry another's guarantee.
    Close(v1::PROPOSAL_STATE_EXPIRED, fmt::format("the policy changed to {}", policy_->name));
  } else if (interrupted && state_.interrupted_trainings() >= kMostInterruptedTrainings) {
    Close(v1::PROPOSAL_STATE_EXPIRED,
          fmt::format("the daemon stopped during its training {} times; is it short of memory?",
                      state_.interrupted_trainings()));
  } else if (interrupted && proposal().trigger() == v1::TRIGGER_NO_MODEL) {
    StartTraining({}, "the daemon restarted");
  } else if (interrupted) {
    // The worker died with the last process. Its labels are asked for again.
    proposal().set_state(v1::PROPOSAL_STATE_COLLECTING);
    ExtendDeadline();
  }
  if (incumbent_) Redeploy();
  Pursue();
  return absl::OkStatus();
}

absl::Status Controller::On(Tick tick) {
  idle_ = tick.idle;
  may_ask_ = may_ask_ || now_ - asked_at_ >= kAskInterval;
  if (is_open() && now_ >= FromProto(proposal().deadline())) OnDeadline();
  if (state_.trigger().has_health() && now_ >= FromProto(state_.trigger().health().deadline())) {
    DropHealthRound();
  }
  if (state_.has_on_probation() && now_ >= FromProto(probation().deadline())) OnProbationDeadline();
  if (!incumbent_) ConsiderFirstModel();
  // A label budget frees up with time.
  Pursue();
  ConsultLabels();
  return absl::OkStatus();
}

absl::Status Controller::On(const WindowClosed& event) {
  const internal::Window& window = *event.window;
  Require(incumbent_ || window.has_schema(), "a model or the window names the features");
  if (!incumbent_) *state_.mutable_schema() = window.schema();
  idle_ = false;
  may_ask_ = true;
  state_.set_windows(state_.windows() + 1);
  state_.set_flows(state_.flows() + window.flows());
  state_.set_alerts(state_.alerts() + window.alerts());
  window_ =
      std::make_shared<const FeatureRows>(MonitoredFlows(window, state_.windows(), *options_));
  state_.set_sensors(event.drift ? event.drift->sensors : 0);

  v1::WindowSummary summary;
  summary.set_number(state_.windows());
  summary.set_sensor(window.sensor());
  *summary.mutable_start() = window.has_start() ? window.start() : ToProto(now_);
  *summary.mutable_end() = window.has_end() ? window.end() : ToProto(now_);
  summary.set_flows(window.flows());
  summary.set_alerts(window.alerts());
  summary.set_incumbent_version(incumbent_.version);
  if (auto reading = event.drift ? AdoptDrift(*event.drift, window.sensor()) : ReadDrift())
    *summary.mutable_drift() = *std::move(reading);
  // A clock that steps back begins the span anew.
  if (!state_.has_traffic_start() || FromProto(summary.end()) < FromProto(state_.traffic_start())) {
    *state_.mutable_traffic_start() = summary.start();
  }
  *state_.mutable_traffic_end() = summary.end();
  commands_.emplace_back(SaveWindow{std::move(summary), event.window});

  if (is_open() && proposal().probe().deferred()) {
    ResumeProbe(options_->gate, state_.windows(), proposal());
    ExtendDeadline();
  }
  if (is_contesting()) CountContested(window, state_.windows(), /*of_probation=*/false);
  if (state_.has_on_probation()) CountContested(window, state_.windows(), /*of_probation=*/true);
  if (incumbent_) {
    ConsiderNewBaseline();
    ConsiderTrigger();
    RequestHealthLabels();
  } else {
    ConsiderFirstModel();
  }
  Pursue();
  ConsultLabels();
  return absl::OkStatus();
}

absl::Status Controller::On(LabelsArrived) {
  may_ask_ = true;
  Pursue();
  ConsultLabels();
  return absl::OkStatus();
}

absl::Status Controller::On(EvidenceArrived event) {
  if (event.key.proposal_id == 0) {
    OnHealthLabels(event);
  } else if (state_.has_on_probation() && event.key == probation_key()) {
    OnProbationLabels(event);
  } else if (const auto awaited = AwaitedEvidence(); awaited && awaited->key == event.key) {
    OnProposalLabels(std::move(event));
  }
  return absl::OkStatus();
}

absl::Status Controller::On(TrafficSampled event) {
  if (event.proposal_id == 0) {
    if (event.traffic.empty()) return absl::OkStatus();
    UseBaseline(std::make_shared<const internal::Baseline>(
        MakeBaseline(baseline().projection(), event.traffic)));
    commands_.emplace_back(SaveBaseline{renewed_baseline_});
    state_.set_baseline_epoch(state_.baseline_epoch() + 1);
    state_.mutable_trigger()->set_alarms_in_a_row(0);
    Tell(v1::EVENT_KIND_BASELINE, "the monitor's baseline is renewed from recent traffic");
  } else if (training_labels_ && event.proposal_id == proposal().id()) {
    const bool holdout = policy_->input == GateInput::kHoldout;
    commands_.emplace_back(Train{std::make_shared<const TrainingJob>(
        TrainingJob{.proposal_id = event.proposal_id,
                    .schema = *schema(),
                    .incumbent = incumbent_.model,
                    .labels = std::exchange(training_labels_, nullptr),
                    .traffic = std::move(event.traffic),
                    .policy = policy_,
                    .options = options_->training,
                    .holdout_rows = holdout ? options_->gate.probe_size : 0,
                    .seed = DeriveSeed(options_->seed, "challenger", proposal().open_window())})});
  }
  return absl::OkStatus();
}

VersionedModel Controller::Register(ModelPtr model, int64_t proposal_id) {
  state_.set_last_version(state_.last_version() + 1);
  VersionedModel registered{state_.last_version(), std::move(model)};
  commands_.emplace_back(SaveModel{registered, proposal_id});
  return registered;
}

void Controller::Serve(VersionedModel model, const std::string& why) {
  incumbent_ = std::move(model);
  state_.clear_schema();
  state_.mutable_tenure()->set_windows(state_.windows());
  state_.mutable_tenure()->set_flows(state_.flows());
  state_.mutable_tenure()->set_alerts(state_.alerts());
  may_ask_ = true;
  UseBaseline(nullptr);
  DropHealthRound();
  internal::TriggerState& trigger = *state_.mutable_trigger();
  trigger.clear_errors();
  // The labels since the last training are held against this model instead.
  RestartReview(trigger.review().trained_through());
  if (state_.windows() > 0) StartCooldown();
  commands_.emplace_back(SaveBaseline{nullptr});
  state_.set_baseline_epoch(state_.baseline_epoch() + 1);
  Redeploy();
  Tell(v1::EVENT_KIND_DEPLOYMENT, fmt::format("model {} is serving: {}", incumbent_.version, why));
}

const v1::FeatureSchema* Controller::schema() const {
  if (incumbent_) return &incumbent_.model->schema();
  return state_.has_schema() ? &state_.schema() : nullptr;
}

Deployment Controller::deployment() const {
  Deployment deployment{incumbent_};
  if (is_contesting()) deployment.shadows.push_back(challenger_);
  if (state_.has_on_probation()) deployment.shadows.push_back(replaced_);
  return deployment;
}

void Controller::Redeploy() {
  Deployment next = deployment();
  internal::Deployment& saved = *state_.mutable_deployment();
  saved.set_incumbent_version(next.incumbent.version);
  saved.clear_shadow_versions();
  for (const VersionedModel& shadow : next.shadows) saved.add_shadow_versions(shadow.version);
  commands_.emplace_back(Deploy{std::move(next)});
}

// `model` is the rollback_version().
void Controller::RollBack(VersionedModel model, const std::string& why) {
  // Its challenger was built on the model that goes.
  if (is_open()) Close(v1::PROPOSAL_STATE_REJECTED, why);
  if (state_.has_on_probation()) EndProbation(v1::PROBATION_STATE_ROLLED_BACK, why);
  commands_.emplace_back(MarkRolledBack{incumbent_.version});
  state_.mutable_kept_versions()->RemoveLast();
  Serve(std::move(model), why);
}

int64_t Controller::rollback_version() const {
  return state_.kept_versions().empty() ? 0 : *state_.kept_versions().rbegin();
}

v1::Event& Controller::Tell(v1::EventKind kind, std::string message) {
  v1::Event& event = std::get<Announce>(commands_.emplace_back(Announce{})).event;
  *event.mutable_time() = ToProto(now_);
  event.set_kind(kind);
  event.set_message(std::move(message));
  return event;
}

}  // namespace driftgate
