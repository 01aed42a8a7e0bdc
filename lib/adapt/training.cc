#include "lib/adapt/training.h"

#include <iterator>

#include "lib/adapt/audit.h"
#include "lib/model/novelty.h"

namespace driftgate {
namespace {

// Flows that are chosen near the threshold are mostly benign, which teaches trees to miss more
// attacks. They make up for it by alerting above this log of the odds rather than above 0.
constexpr double kChosenThreshold = -0.5;

constexpr double kLeastMemberWeight = 1.0 / 32;

void MoveRows(Evidence rows, google::protobuf::RepeatedPtrField<internal::EvidenceRow>& into) {
  into.Reserve(static_cast<int>(rows.size()));
  for (internal::EvidenceRow& row : rows) into.Add(std::move(row));
}

// The incumbent's members keep half of the weight between them, so old ones fade and drop out.
void JoinIncumbent(const Model& incumbent, internal::ModelBundle& bundle) {
  for (internal::Member& member : incumbent.CalibratedMembers()) {
    if (member.weight() / 2 >= kLeastMemberWeight) *bundle.add_members() = std::move(member);
  }
  double total = 0;
  for (const internal::Member& member : bundle.members()) total += member.weight();
  for (internal::Member& member : *bundle.mutable_members())
    member.set_weight(member.weight() / total);
  bundle.set_threshold(0.5);
}

// Monitors work in the paper's projection where the first model has one.
constexpr size_t kMonitorDimensions = 8;

bool SuitsMonitors(const internal::Preprocessing& own) {
  return own.has_components() && own.components().columns() <= kMonitorDimensions;
}

internal::Preprocessing MonitorProjection(const Evidence& rows) {
  return FitPreprocessing(rows, kMonitorDimensions, NumberScale::kSignedLog);
}

// The first model of its features, which fixes the monitors' projection.
internal::ModelBundle FirstBundle(const v1::FeatureSchema& schema, internal::Member member,
                                  const Evidence& training, const TrafficSample& traffic) {
  internal::ModelBundle bundle;
  *bundle.mutable_schema() = schema;
  const internal::Preprocessing& own = member.preprocessing();
  *bundle.mutable_baseline() =
      MakeBaseline(SuitsMonitors(own) ? own : MonitorProjection(training), traffic);
  *bundle.add_members() = std::move(member);
  bundle.mutable_manifest()->set_own_preprocessing(true);
  return bundle;
}

// Adds the rows and what follows from them to a bundle that has its members and baseline.
absl::StatusOr<ModelPtr> Seal(internal::ModelBundle bundle, TrainingSet set,
                              const LearnerOptions& learner, uint64_t seed) {
  v1::Manifest& manifest = *bundle.mutable_manifest();
  manifest.MergeFrom(DescribeEvidence(set.training, set.fresh));
  manifest.mutable_benign()->set_withdrawn_rows(set.withdrawn[0]);
  manifest.mutable_attack()->set_withdrawn_rows(set.withdrawn[1]);
  manifest.set_learner(learner.name);
  manifest.set_seed(seed);
  ASSIGN_OR_RETURN(const ModelPtr without_rows, Model::FromBundle(bundle));
  if (const auto accuracy = AccuracyOn(*without_rows, set.validation).balanced()) {
    manifest.set_validation_balanced_accuracy(*accuracy);
  }
  MoveRows(std::move(set.training), *bundle.mutable_training());
  MoveRows(std::move(set.validation), *bundle.mutable_validation());
  return Model::FromBundle(std::move(bundle));
}

}  // namespace

bool NeedsCalibration(const Policy& policy) {
  return policy.deployment.ensemble || policy.gate.needs.probabilities;
}

absl::StatusOr<ModelPtr> TrainFirstModel(const v1::FeatureSchema& schema, FirstEvidence evidence,
                                         const LearnerOptions& learner, uint64_t seed,
                                         const MemberTrainer& train) {
  ASSIGN_OR_RETURN(internal::Member member, train(evidence.training, learner, seed, nullptr));
  internal::ModelBundle bundle =
      FirstBundle(schema, std::move(member), evidence.training, evidence.traffic);
  const int64_t attacks = std::ranges::count_if(evidence.training, IsAttack);
  TrainingSet set{.fresh = {std::ssize(evidence.training) - attacks, attacks}};
  set.training = std::move(evidence.training);
  set.validation = std::move(evidence.validation);
  return Seal(std::move(bundle), std::move(set), learner, seed);
}

absl::StatusOr<ModelPtr> BundleForeignModel(const v1::FeatureSchema& schema, ForeignModel model,
                                            double threshold, FirstEvidence evidence,
                                            int per_class) {
  // It has seen every row, so none can validate it.
  std::ranges::move(evidence.validation, std::back_inserter(evidence.training));
  TrainingSet set{};
  for (internal::EvidenceRow& row : evidence.training) {
    int64_t& kept = set.fresh[IsAttack(row) ? 1 : 0];
    if (kept == per_class) continue;
    ++kept;
    set.training.push_back(std::move(row));
  }
  internal::ModelBundle bundle;
  *bundle.mutable_schema() = schema;
  *bundle.add_members() = std::move(model.member);
  bundle.set_threshold(threshold);
  *bundle.mutable_baseline() = MakeBaseline(MonitorProjection(set.training), evidence.traffic);
  bundle.mutable_manifest()->set_own_preprocessing(true);
  return Seal(std::move(bundle), std::move(set), {.name = model.library}, /*seed=*/0);
}

absl::StatusOr<ModelPtr> TrainNoveltyBaseline(const v1::FeatureSchema& schema,
                                              const TrafficSample& traffic, double alert_share,
                                              uint64_t seed) {
  Evidence flows = traffic.calibration;
  flows.insert(flows.end(), traffic.reference.begin(), traffic.reference.end());
  internal::ModelBundle bundle;
  *bundle.mutable_schema() = schema;
  ASSIGN_OR_RETURN(*bundle.add_members(), TrainNoveltyMember(flows, alert_share));
  *bundle.mutable_baseline() = MakeBaseline(MonitorProjection(flows), traffic);
  bundle.mutable_manifest()->set_own_preprocessing(true);
  return Seal(std::move(bundle), {}, {.name = std::string(kNoveltyLearner)}, seed);
}

absl::StatusOr<Challenger> TrainChallenger(const TrainingJob& job, const MemberTrainer& train) {
  const auto has = [&](v1::Label label) {
    return std::ranges::count(*job.labels, label, &internal::EvidenceRow::label) > 0;
  };
  if (!job.incumbent ||
      (job.incumbent->is_novelty_baseline() && !(has(v1::LABEL_BENIGN) && has(v1::LABEL_ATTACK)))) {
    ASSIGN_OR_RETURN(
        ModelPtr model,
        TrainNoveltyBaseline(job.schema, job.traffic, job.options.novelty_alert_share, job.seed));
    return Challenger{std::move(model)};
  }

  const internal::ModelBundle& incumbent = job.incumbent->bundle();
  const bool validates = job.policy->gate.needs.probabilities;
  const TrainingRecipe recipe{
      .top_up = job.options.top_up,
      .old_rows = job.policy->training.old_rows,
      .chosen = job.policy->training.chooses_labels,
      .per_class = static_cast<size_t>(job.options.per_class),
      .max_weight = static_cast<uint32_t>(job.options.max_weight),
      .validation_rows = static_cast<size_t>(validates ? job.options.validation_labels : 0),
      .holdout_rows = static_cast<size_t>(job.holdout_rows)};
  TrainingSet set = BuildTrainingSet(*job.labels, incumbent, recipe, job.seed);
  if (set.fresh[0] + set.fresh[1] + set.withdrawn[0] + set.withdrawn[1] == 0) {
    return FailedPrecondition("no label was new, and either benign or attack");
  }

  LearnerOptions learner = job.options.learner;
  learner.calibrate = learner.calibrate || NeedsCalibration(*job.policy);
  const internal::Preprocessing& first_projection = incumbent.baseline().projection();
  const bool frozen = job.options.preprocessing == "frozen";
  internal::ModelBundle bundle;
  *bundle.mutable_schema() = incumbent.schema();
  ASSIGN_OR_RETURN(*bundle.add_members(),
                   train(set.training, learner, job.seed, frozen ? &first_projection : nullptr));
  if (recipe.chosen && bundle.members(0).has_trees()) bundle.set_threshold(kChosenThreshold);
  if (job.policy->deployment.ensemble) JoinIncumbent(*job.incumbent, bundle);
  *bundle.mutable_baseline() =
      job.traffic.empty() ? incumbent.baseline() : MakeBaseline(first_projection, job.traffic);
  bundle.mutable_manifest()->set_own_preprocessing(!frozen);
  bundle.mutable_manifest()->set_parent_checksum(job.incumbent->checksum());

  Challenger challenger{.holdout = std::move(set.holdout)};
  if (job.policy->deployment.guarded) challenger.past_attacks = PastAttacks(incumbent, *job.labels);
  ASSIGN_OR_RETURN(challenger.model, Seal(std::move(bundle), std::move(set), learner, job.seed));
  return challenger;
}

absl::StatusOr<ModelPtr> TrainOnNewFeatures(const TrainingJob& job, TrainingSet set) {
  LearnerOptions learner = job.options.learner;
  learner.calibrate = learner.calibrate || NeedsCalibration(*job.policy);
  ASSIGN_OR_RETURN(internal::Member member, TrainMember(set.training, learner, job.seed));
  internal::ModelBundle bundle =
      FirstBundle(job.schema, std::move(member), set.training, job.traffic);
  const auto was_chosen = [](const internal::EvidenceRow& row) { return !row.flow_id().empty(); };
  if (job.policy->training.chooses_labels && bundle.members(0).has_trees() &&
      std::ranges::any_of(set.training, was_chosen))
    bundle.set_threshold(kChosenThreshold);
  bundle.mutable_manifest()->set_parent_checksum(job.incumbent->checksum());
  return Seal(std::move(bundle), std::move(set), learner, job.seed);
}

}  // namespace driftgate
