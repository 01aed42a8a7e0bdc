#include "lib/adapt/controller.h"

#include <algorithm>

#include "lib/adapt/actions.h"
#include "lib/base/text.h"

namespace driftgate {
namespace {

// If traffic stops, this much is enough for a first model.
constexpr int64_t kFewestFirstFlows = 1000;
// A novelty baseline may alert on this many times its share.
constexpr double kAlertBudgetSlack = 3;

template <typename... Handlers>
struct EventHandlers : Handlers... {
  using Handlers::operator()...;
};
template <typename... Handlers>
EventHandlers(Handlers...) -> EventHandlers<Handlers...>;

}  // namespace

absl::StatusOr<Controller> Controller::Create(const ControllerOptions& options,
                                              ControllerSnapshot snapshot) {
  ASSIGN_OR_RETURN(const Policy* policy, FindPolicy(options.policy));
  const std::string_view own = policy->trigger.monitor;
  ASSIGN_OR_RETURN(const MonitorKind* monitor,
                   FindMonitor(own.empty() ? options.monitor.name : own));
  return Controller(options, *policy, *monitor, std::move(snapshot));
}

Controller::Controller(const ControllerOptions& options, const Policy& policy,
                       const MonitorKind& monitor, ControllerSnapshot snapshot)
    : options_(std::make_shared<const ControllerOptions>(options)),
      policy_(&policy),
      saved_(std::move(snapshot.state)),
      traffic_(*options_, saved_),
      lineage_(saved_, snapshot.incumbent, std::move(snapshot.replaced)),
      proposal_(saved_, lineage_, std::move(snapshot.challenger)),
      drift_(monitor, saved_, snapshot.incumbent, std::move(snapshot.baseline), options),
      labels_(saved_) {}

absl::StatusOr<Commands> Controller::Step(Event event, Time now) {
  StepContext step{*options_, *policy_, traffic_, saved_.frozen(), now};
  const bool started = std::holds_alternative<Started>(event);
  RETURN_IF_ERROR(Route(std::move(event), step));
  if (step.requests_evidence) proposal_.JudgeLatestWindow(lineage_, step);

  if (proposal_.last_id() != saved_.last_proposal_id()) drift_.StartCooldown(step);
  if (incumbent().version != saved_.deployment().incumbent_version()) {
    drift_.OnNewIncumbent(incumbent().model, step);
    // The labels since the last training are counted again, against the new model.
    labels_.Restart(labels_.review().trained_through());
    labels_.Wake();
  }
  RequestEvidence(step);
  Save(/*redeploy=*/started, step);
  return std::move(step.commands);
}

absl::Status Controller::Route(Event event, StepContext& step) {
  absl::Status status;
  const EventHandlers handlers{
      [&](Started) {
        lineage_.OnStarted(step);
        Expire(proposal_.OnStarted(step), step);
        step.requests_evidence = true;
      },
      [&](Tick tick) { OnTick(tick, step); },
      [&](ClockJumped jump) {
        proposal_.OnClockJumped(jump);
        lineage_.OnClockJumped(jump);
        drift_.OnClockJumped(jump);
        labels_.OnClockJumped(jump);
      },
      [&](const WindowClosed& closed) { OnWindow(closed, step); },
      [&](LabelsArrived) {
        labels_.Wake();
        step.requests_evidence = step.reviews_labels = true;
      },
      [&](EvidenceArrived evidence) { OnEvidence(std::move(evidence), step); },
      [&](const LabelsReviewed& reviewed) { OnLabelsReviewed(reviewed, step); },
      [&](const LookedBack& found) { proposal_.OnLookedBack(found, step); },
      [&](TrafficSampled sampled) {
        if (sampled.proposal_id == 0) return drift_.RenewBaseline(sampled.traffic, step);
        proposal_.OnTrafficSampled(std::move(sampled), lineage_, step);
      },
      [&](const TrainingEnded& ended) { proposal_.OnTrainingEnded(ended, lineage_, step); },
      [&](const Freeze& action) {
        if (std::exchange(step.frozen, action.frozen) == action.frozen) return;
        LogAction(action.actor, action.frozen ? "froze adaptation" : "unfroze adaptation", step);
        if (!action.frozen) proposal_.OnUnfrozen(lineage_, step);
      },
      [&](const ChangeFeatures& action) {
        status = Apply(action, proposal_, lineage_, step);
        if (!status.ok()) return;
        traffic_.ForgetLatest();
        drift_.ForgetLastReading();
        labels_.Restart(action.last_label);
      },
      [&](const auto& action) { status = Apply(action, proposal_, lineage_, step); }};
  std::visit(handlers, std::move(event));
  return status;
}

void Controller::OnTick(Tick tick, StepContext& step) {
  traffic_.set_idle(tick.idle);
  labels_.OnTick(step.now);
  Expire(proposal_.OnTick(step), step);
  drift_.OnTick(step);
  lineage_.OnTick(step);
  if (!incumbent()) LearnNoveltyBaselineIfDue(step);
  // A label budget frees up with time.
  step.requests_evidence = step.reviews_labels = true;
}

void Controller::OnWindow(const WindowClosed& event, StepContext& step) {
  v1::WindowSummary summary = traffic_.Add(event, step.now);
  summary.set_incumbent_version(incumbent().version);
  if (auto reading = drift_.Read(event, step)) *summary.mutable_drift() = *std::move(reading);
  step.Emit(SaveWindow{std::move(summary), event.window});
  proposal_.OnWindow(*event.window, step);
  lineage_.OnWindow(*event.window, step);
  labels_.Wake();
  step.requests_evidence = step.reviews_labels = true;

  LearnNoveltyBaselineIfDue(step);
  if (!incumbent() || StandsBy()) return;
  if (const auto cause = MayTrigger(step) ? drift_.Fire(step) : std::nullopt)
    proposal_.Open(*cause, lineage_, step);
  drift_.StartHealthRound(proposal_.is_open(), step);
}

void Controller::OnEvidence(EvidenceArrived event, StepContext& step) {
  if (event.key.proposal_id == 0) {
    const std::optional<Cause> cause = drift_.OnHealthLabels(event, step);
    if (cause && MayTrigger(step)) proposal_.Open(*cause, lineage_, step);
  } else if (const Trial* probation = lineage_.probation();
             probation != nullptr && event.key == probation->key()) {
    const std::optional<std::string> failure = lineage_.OnProbationLabels(event, step);
    if (!failure) return;
    // The open proposal's challenger was built on the model that goes.
    proposal_.Close(v1::PROPOSAL_STATE_REJECTED, *failure, step);
    lineage_.RollBack(probation->models().incumbent, *failure, step);
  } else if (const auto awaited = proposal_.AwaitedLabels(step);
             !awaited || awaited->key != event.key) {
    return;
  } else if (event.key.purpose == v1::PURPOSE_PROBE) {
    proposal_.OnProbeLabels(event, labels_.HasBacklog(), lineage_, step);
  } else if (event.key.purpose == v1::PURPOSE_HEALTH) {
    proposal_.OnCheckLabels(event, *incumbent().model, drift_.starting_accuracy(), step);
  } else {
    proposal_.OnTrainingLabels(std::move(event), step);
  }
}

void Controller::OnLabelsReviewed(const LabelsReviewed& event, StepContext& step) {
  if (!labels_.Count(event, incumbent())) return;
  CountRetractions(event.rows, step);
  const Model& model = *incumbent().model;
  // Contested flows nearly always show some mistake, so with no new traffic one probe would lead to
  // the next for ever.
  const bool is_news = traffic_.windows() > proposal_.last_open_window() || event.any_but_probes;
  const auto is_import = [](const internal::EvidenceRow& row) {
    return row.source() == v1::LABEL_SOURCE_IMPORT;
  };
  if (StandsBy() && std::ranges::none_of(event.rows, is_import)) return;
  if (is_news && MayTrigger(step, labels_.IsUrgent(model, options_->training))) {
    if (const auto cause = labels_.Fire(model, step)) proposal_.Open(*cause, lineage_, step);
  }
  if (proposal_.OnChosenLabels(labels_, model, step))
    labels_.Restart(labels_.review().counted_through());
}

// A retracted label counts against the incumbent that trained on it, and ends a proposal that did.
void Controller::CountRetractions(const Evidence& rows, StepContext& step) {
  absl::flat_hash_set<std::string_view> retracted;
  for (const internal::EvidenceRow& row : rows) {
    if (row.label() == v1::LABEL_UNSPECIFIED) retracted.insert(row.flow_id());
  }
  if (retracted.empty()) return;
  const auto used_by = [&](const VersionedModel& trained) {
    return std::ranges::count_if(
        trained.model->bundle().training(),
        [&](const internal::EvidenceRow& row) { return retracted.contains(row.flow_id()); });
  };
  if (proposal_.state() != v1::PROPOSAL_STATE_TRAINING &&
      (!proposal_.challenger() || used_by(proposal_.challenger()) == 0))
    return labels_.CountRetractions(used_by(incumbent()));
  proposal_.Close(v1::PROPOSAL_STATE_REJECTED, "labels were retracted after its training began",
                  step);
  labels_.CountRetractions(std::max<int64_t>(used_by(incumbent()), std::ssize(retracted)));
}

// The first model is a novelty baseline. One that alerts on far more than its share is learnt
// again, as without labels nothing tells an attack from a change.
void Controller::LearnNoveltyBaselineIfDue(StepContext& step) {
  const TrainingOptions& training = options_->training;
  const internal::TrafficTotals& seen = traffic_.totals();
  if (!incumbent()) {
    const bool enough = seen.windows() >= training.novelty_windows ||
                        (traffic_.idle() && seen.flows() >= kFewestFirstFlows);
    if (!enough || proposal_.is_open() || !drift_.IsArmed(step, /*urgent=*/false)) return;
    const std::string why = fmt::format("there is no model; learning a novelty baseline from {}",
                                        Counted(seen.windows(), "window"));
    return proposal_.Open({v1::TRIGGER_NO_MODEL, 1, why}, lineage_, step);
  }
  const bool busy = proposal_.is_open() && proposal_.state() != v1::PROPOSAL_STATE_COLLECTING;
  if (!incumbent().model->is_novelty_baseline() || !policy_->trigger.automatic || step.frozen ||
      busy)
    return;
  const internal::TrafficTotals& since = lineage_.serving_since();
  const int64_t last_try = proposal_.is_open() ? 0 : proposal_.last_open_window();
  const double share =
      static_cast<double>(seen.alerts() - since.alerts()) / (seen.flows() - since.flows());
  if (seen.windows() - std::max(since.windows(), last_try) < training.novelty_windows ||
      share <= kAlertBudgetSlack * training.novelty_alert_share)
    return;
  const std::string why = fmt::format(
      "the novelty baseline alerts on {:.1f}% of flows, and is learnt again", 100 * share);
  if (proposal_.is_open()) Expire(why, step);
  proposal_.Open({v1::TRIGGER_NO_MODEL, seen.windows() - training.novelty_windows + 1, why},
                 lineage_, step);
}

bool Controller::StandsBy() const {
  return options_->beside_activity_learner && traffic_.has_activities() &&
         (!incumbent() || incumbent().model->is_novelty_baseline()) &&
         (!proposal_.is_open() || proposal_.trigger() == v1::TRIGGER_NO_MODEL);
}

bool Controller::MayTrigger(const StepContext& step, bool urgent) const {
  return !proposal_.is_open() && drift_.IsArmed(step, urgent) &&
         !proposal_.error_budget().IsUsedUp(policy_->gate, options_->gate);
}

void Controller::Expire(const std::optional<std::string>& why, StepContext& step) {
  if (!why) return;
  proposal_.Close(v1::PROPOSAL_STATE_EXPIRED, *why, step);
  drift_.AllowRetry();
}

// The order is that of their claims on the label budget.
void Controller::RequestEvidence(StepContext& step) {
  if (step.requests_evidence) {
    const Trial* probation = lineage_.probation();
    for (const std::optional<Acquire>& awaited :
         {proposal_.AwaitedLabels(step),
          probation != nullptr ? probation->AwaitedLabels(step) : std::nullopt,
          drift_.AwaitedLabels()}) {
      if (awaited) step.Emit(*awaited);
    }
  }
  const Trial* probe = proposal_.trial();
  if (step.reviews_labels)
    labels_.RequestReview(lineage_, StandsBy() || (probe != nullptr && probe->IsShortOfBudget()),
                          step);
}

Deployment Controller::deployment() const {
  Deployment deployment{incumbent()};
  for (const Trial* trial : {proposal_.trial(), lineage_.probation()}) {
    if (trial != nullptr && trial->shadow() != nullptr)
      deployment.shadows.push_back(*trial->shadow());
  }
  return deployment;
}

// Gathers the parts' state, and has whatever changed stored and deployed.
void Controller::Save(bool redeploy, StepContext& step) {
  const internal::ControllerState before = std::exchange(saved_, {});
  saved_.set_frozen(step.frozen);
  traffic_.Save(saved_);
  lineage_.Save(saved_);
  proposal_.Save(saved_);
  drift_.Save(saved_);
  labels_.Save(saved_);
  const auto differ = [](const auto& a, const auto& b) {
    return a.SerializeAsString() != b.SerializeAsString();
  };
  if (saved_.has_open_proposal() && differ(saved_.open_proposal(), before.open_proposal()))
    step.Emit(SaveProposal{saved_.open_proposal()});
  if (saved_.has_on_probation() && differ(saved_.on_probation(), before.on_probation()))
    step.Emit(SaveProposal{saved_.on_probation()});
  if (!incumbent()) return;

  Deployment next = deployment();
  internal::Deployment& versions = *saved_.mutable_deployment();
  versions.set_incumbent_version(next.incumbent.version);
  for (const VersionedModel& shadow : next.shadows) versions.add_shadow_versions(shadow.version);
  if (redeploy || differ(versions, before.deployment())) step.Emit(Deploy{std::move(next)});
  for (Command& command : step.commands) {
    if (auto* announce = std::get_if<Announce>(&command))
      announce->event.set_incumbent_version(incumbent().version);
  }
}

}  // namespace driftgate
