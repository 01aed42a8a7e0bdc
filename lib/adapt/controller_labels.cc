// The first day, and the labels that a policy chooses for itself. At 1% attacks a new attack moves
// no monitor, so it is the answers that tell when the incumbent has fallen behind.
#include "lib/adapt/controller.h"
#include "lib/base/text.h"

namespace driftgate {
namespace {

// If traffic stops, this much is enough for a first model.
constexpr int64_t kFewestFirstFlows = 1000;
// A novelty baseline may alert on this many times its share.
constexpr double kAlertBudgetSlack = 3;
// One miss is urgent. False alerts cost less, and it takes this many.
constexpr int kUrgentFalseAlerts = 8;

int Mistakes(const internal::LabelReview& review) {
  return review.misses() + review.false_alerts() + review.retractions();
}

std::string DescribeMistakes(const internal::LabelReview& review) {
  std::string text = fmt::format(
      "on {} the incumbent had {} missed and {}", Counted(review.labels(), "new label"),
      Counted(review.misses(), "attack"), Counted(review.false_alerts(), "false alert"));
  if (review.retractions() > 0)
    text += fmt::format(", and {} that were trained on are retracted", review.retractions());
  return text;
}

}  // namespace

void Controller::ConsiderFirstModel() {
  const bool enough = state_.windows() >= options_->training.novelty_windows ||
                      (idle_ && state_.flows() >= kFewestFirstFlows);
  if (!enough || is_open() || state_.frozen() ||
      state_.windows() <= state_.trigger().cooldown_until_window())
    return;
  Open(v1::TRIGGER_NO_MODEL, 1);
  StartTraining({}, fmt::format("there is no model; learning a novelty baseline from {}",
                                Counted(state_.windows(), "window")));
}

// With no labels to tell an attack from a change, a baseline that overspends its alerts has said
// what it can, and is learnt again.
void Controller::ConsiderNewBaseline() {
  const TrainingOptions& training = options_->training;
  const auto& since = state_.tenure();
  const double share =
      static_cast<double>(state_.alerts() - since.alerts()) / (state_.flows() - since.flows());
  const bool busy = is_open() && proposal().state() != v1::PROPOSAL_STATE_COLLECTING;
  if (!incumbent_.model->is_novelty_baseline() || policy_->input == GateInput::kOperator ||
      state_.frozen() || busy ||
      state_.windows() - std::max(since.windows(), is_open() ? 0 : last_open_window_) <
          training.novelty_windows ||
      share <= kAlertBudgetSlack * training.novelty_alert_share)
    return;
  const std::string why = fmt::format(
      "the novelty baseline alerts on {:.1f}% of flows, and is learnt again", 100 * share);
  if (is_open()) Close(v1::PROPOSAL_STATE_EXPIRED, why);
  Open(v1::TRIGGER_NO_MODEL, state_.windows() - training.novelty_windows + 1);
  StartTraining({}, why);
}

void Controller::ConsultLabels() {
  if (!policy_->chooses_labels || !incumbent_) return;
  const v1::LabelProgress& probe = state_.open_proposal().probe_labels();
  const bool probe_is_short = is_contesting() && probe.requested() < probe.needed();
  const bool may_ask = may_ask_ && !probe_is_short && !state_.frozen();
  if (may_ask) {
    may_ask_ = false;
    asked_at_ = now_;
  }
  commands_.emplace_back(Consult{.incumbent = incumbent_,
                                 .may_ask = may_ask,
                                 .first_window = state_.tenure().windows() + 1,
                                 .after_label = state_.trigger().review().counted_through()});
}

void Controller::RestartReview(int64_t trained_through) {
  internal::LabelReview& review = *state_.mutable_trigger()->mutable_review();
  review.Clear();
  review.set_trained_through(trained_through);
  review.set_counted_through(trained_through);
}

absl::Status Controller::On(const LabelsReviewed& event) {
  internal::LabelReview& review = *state_.mutable_trigger()->mutable_review();
  if (event.incumbent_version != incumbent_.version ||
      event.after_label != review.counted_through()) {
    return absl::OkStatus();
  }
  review.set_counted_through(event.last_label);
  const Model& model = *incumbent_.model;
  const std::vector<double> scores = ScoreEvidence(model, event.rows);
  for (size_t i = 0; i < scores.size(); ++i) {
    const internal::EvidenceRow& row = event.rows[i];

    if (!IsKnown(row.label())) continue;
    review.set_labels(review.labels() + 1);
    if (IsAttack(row)) review.set_attacks(review.attacks() + 1);
    if (IsAttack(row) && !model.Alerts(scores[i])) review.set_misses(review.misses() + 1);
    if (!IsAttack(row) && model.Alerts(scores[i]))
      review.set_false_alerts(review.false_alerts() + 1);
  }
  NoteRetractions(event.rows);

  // A novelty baseline's false alerts are no news.
  const bool overdue = review.labels() >= options_->training.chosen_labels &&
                       Mistakes(review) > 0 && !model.is_novelty_baseline();
  // Contested flows nearly always show some mistake, so with no new traffic one probe would lead to
  // the next for ever.
  const bool is_news = state_.windows() > last_open_window_ || event.any_but_probes;
  if (const bool urgent = LabelsAreUrgent(); is_news && (urgent || overdue) && MayTrigger(urgent)) {
    Open(v1::TRIGGER_LABELS, FirstRecentWindow());
    Collect(DescribeMistakes(review));
  }
  if (state_.open_proposal().state() == v1::PROPOSAL_STATE_COLLECTING && !AwaitedEvidence())
    TrainOnChosenLabels();
  return absl::OkStatus();
}

void Controller::NoteRetractions(const Evidence& rows) {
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
  int64_t used = used_by(incumbent_);
  const bool is_training = state_.open_proposal().state() == v1::PROPOSAL_STATE_TRAINING;
  if (is_training || (challenger_ && used_by(challenger_) > 0)) {
    Close(v1::PROPOSAL_STATE_REJECTED, "labels were retracted after its training began");
    used = std::max<int64_t>(used, std::ssize(retracted));
  }
  internal::LabelReview& review = *state_.mutable_trigger()->mutable_review();
  review.set_retractions(review.retractions() + used);
}

bool Controller::LabelsAreUrgent() const {
  const internal::LabelReview& review = state_.trigger().review();
  if (incumbent_.model->is_novelty_baseline()) {
    return review.attacks() > 0 && review.attacks() < review.labels() &&
           2 * review.labels() >= options_->training.chosen_labels;
  }
  return review.misses() > 0 || review.retractions() > 0 ||
         review.false_alerts() >= kUrgentFalseAlerts;
}

// Starts the open proposal's training if the labels are enough for it.
void Controller::TrainOnChosenLabels() {
  const internal::LabelReview review = state_.trigger().review();
  v1::LabelProgress& progress = *proposal().mutable_training_labels();
  if (review.labels() > progress.answered()) ExtendDeadline();
  progress.set_answered(review.labels());
  progress.set_requested(progress.needed());
  const bool ordered = proposal().trigger() == v1::TRIGGER_OPERATOR;
  if (!LabelsAreUrgent() && review.labels() < progress.needed()) return;

  if (Mistakes(review) == 0 && !ordered && !incumbent_.model->is_novelty_baseline()) {
    const v1::Proposal closed =
        Close(v1::PROPOSAL_STATE_REJECTED,
              fmt::format("the incumbent is right on all {}, so the drift does no harm",
                          Counted(review.labels(), "new label")));
    RequestTraffic(0, closed.first_window());
  } else {
    progress.set_needed(review.labels());
    progress.set_requested(review.labels());
    Pursue();
  }
  RestartReview(review.counted_through());
}

}  // namespace driftgate
