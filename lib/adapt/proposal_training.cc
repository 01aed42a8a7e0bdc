// The first half of a proposal: collecting labels, and handing them to a training job.
#include <algorithm>

#include "lib/adapt/proposal.h"
#include "lib/base/random.h"
#include "lib/base/text.h"

namespace driftgate {
namespace {

// The `two-stage` policy trains only if the incumbent's accuracy fell by more than this.
constexpr double kFallNeeded = 0.05;

int TrainingLabelsNeeded(const Policy& policy, const TrainingOptions& options) {
  // Without top-up, the first model's rows stand in for half of the batch.
  const bool half = policy.training.old_rows == OldRows::kFirstModel && !options.top_up;
  return options.fresh_labels / (half ? 2 : 1) +
         (policy.gate.needs.probabilities ? options.validation_labels : 0);
}

}  // namespace

void ProposalTracker::Collect(const std::string& why, StepContext& step) {
  const bool ordered = open_.trigger() == v1::TRIGGER_OPERATOR;
  if (step.policy.training.chooses_labels) {
    open_.mutable_training_labels()->set_needed(ordered ? 1 : step.options.training.chosen_labels);
    return Enter(v1::PROPOSAL_STATE_COLLECTING, why, step);
  }
  const bool checks = step.policy.trigger.checks_incumbent && !ordered && !open_.has_check_labels();
  const int needed = checks ? std::max(1, step.options.gate.probe_size / 2)
                            : TrainingLabelsNeeded(step.policy, step.options.training);
  (checks ? open_.mutable_check_labels() : open_.mutable_training_labels())->set_needed(needed);
  Enter(v1::PROPOSAL_STATE_COLLECTING,
        fmt::format("{}; asking for {} to {}", why, Counted(needed, "label"),
                    checks ? "check the incumbent" : "train a challenger"),
        step);
  step.requests_evidence = true;
}

std::optional<Acquire> ProposalTracker::AwaitedLabels(const StepContext& step) const {
  if (trial_) return trial_->AwaitedLabels(step);
  if (state() != v1::PROPOSAL_STATE_COLLECTING) return std::nullopt;
  const TrainingOptions& options = step.options.training;
  if (step.policy.training.chooses_labels) {
    // The standing queue gathers them. Once there are enough, they only have to be fetched.
    if (open_.training_labels().answered() < open_.training_labels().needed()) return std::nullopt;
    return Acquire{.key = {id(), v1::PURPOSE_TRAINING}, .any_recent = options.per_class};
  }
  const bool checks = !open_.has_training_labels();
  const bool takes_any =
      !checks && options.top_up && step.policy.training.old_rows == OldRows::kAny;
  const int count = (checks ? open_.check_labels() : open_.training_labels()).needed();
  return Acquire{.key = {id(), checks ? v1::PURPOSE_HEALTH : v1::PURPOSE_TRAINING},
                 .count = count,
                 .first_window = open_.first_window(),
                 .as_of_window = open_.open_window(),
                 // Any older label may have aged out of the incumbent, and would count as fresh.
                 .any_recent = takes_any ? std::max(count, options.per_class) : 0};
}

bool ProposalTracker::OnChosenLabels(const LabelTrigger& labels, const Model& incumbent,
                                     StepContext& step) {
  if (state() != v1::PROPOSAL_STATE_COLLECTING || AwaitedLabels(step)) return false;
  const int count = labels.review().labels();
  v1::LabelProgress& progress = *open_.mutable_training_labels();
  if (count > progress.answered()) ExtendDeadline(step);
  progress.set_answered(count);
  progress.set_requested(progress.needed());
  if (count < progress.needed() && !labels.IsUrgent(incumbent, step.options.training)) return false;

  if (labels.mistakes() == 0 && open_.trigger() != v1::TRIGGER_OPERATOR &&
      !incumbent.is_novelty_baseline()) {
    const std::string why = fmt::format(
        "the incumbent is right on all {}, so the drift does no harm", Counted(count, "new label"));
    step.Emit(step.traffic.Sample(Close(v1::PROPOSAL_STATE_REJECTED, why, step).first_window()));
  } else {
    progress.set_needed(count);
    progress.set_requested(count);
    step.requests_evidence = true;
  }
  return true;
}

void ProposalTracker::OnCheckLabels(const EvidenceArrived& event, const Model& incumbent,
                                    double starting_accuracy, StepContext& step) {
  if (NoteProgress(event, *open_.mutable_check_labels())) ExtendDeadline(step);
  if (event.answered < open_.check_labels().needed()) return;
  const double accuracy = AccuracyOn(incumbent, event.rows).plain().value_or(starting_accuracy);
  const std::string finding =
      fmt::format("the incumbent's accuracy is {:.1f}%, against {:.1f}% at the start",
                  100 * accuracy, 100 * starting_accuracy);
  if (accuracy < starting_accuracy - kFallNeeded) return Collect(finding, step);
  Close(v1::PROPOSAL_STATE_REJECTED, finding, step);
}

void ProposalTracker::OnTrainingLabels(EvidenceArrived event, StepContext& step) {
  v1::LabelProgress& progress = *open_.mutable_training_labels();
  if (step.policy.training.chooses_labels) {
    return StartTraining(std::move(event.rows),
                         Counted(progress.answered(), "label") + " since the last training", step);
  }
  if (NoteProgress(event, progress)) ExtendDeadline(step);
  if (event.answered < progress.needed()) return;
  // People mostly volunteer labels for alerts. With those flows in training, the rest of their
  // windows no longer stands for the traffic, so the probe takes later ones.
  if (event.volunteered) open_.mutable_probe()->set_first_window(step.traffic.windows() + 1);
  StartTraining(std::move(event.rows), Counted(event.answered, "label") + " arrived", step);
}

void ProposalTracker::StartTraining(Evidence labels, const std::string& why, StepContext& step) {
  training_labels_ = std::make_shared<const Evidence>(std::move(labels));
  step.Emit(Withdraw{id()});
  Enter(v1::PROPOSAL_STATE_TRAINING, why, step);
  step.Emit(step.traffic.Sample(open_.first_window(), id()));
}

void ProposalTracker::OnTrafficSampled(TrafficSampled event, const Lineage& lineage,
                                       StepContext& step) {
  if (!training_labels_ || event.proposal_id != id()) return;
  const bool holdout = step.policy.gate.needs.kind == EvidenceKind::kHoldout;
  step.Emit(Train{std::make_shared<const TrainingJob>(
      TrainingJob{.proposal_id = id(),
                  .schema = *lineage.schema(),
                  .incumbent = lineage.incumbent().model,
                  .labels = std::exchange(training_labels_, nullptr),
                  .traffic = std::move(event.traffic),
                  .policy = &step.policy,
                  .options = step.options.training,
                  .holdout_rows = holdout ? step.options.gate.probe_size : 0,
                  .seed = DeriveSeed(step.options.seed, "challenger", open_.open_window())})});
}

}  // namespace driftgate
