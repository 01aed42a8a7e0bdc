// Makes whole bundles. These are slow, pure and thread-safe, so they run in workers.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "lib/adapt/collector.h"
#include "lib/adapt/options.h"
#include "lib/adapt/policy.h"
#include "lib/model/foreign_model.h"
#include "lib/model/model.h"

namespace driftgate {

// Whether the policy goes by probabilities, so that its models are worth calibrating.
bool NeedsCalibration(const Policy& policy);

// TrainMember, or something that gives the same result, such as a cache.
using MemberTrainer = std::function<absl::StatusOr<internal::Member>(
    const Evidence& rows, const LearnerOptions& options, uint64_t seed,
    const internal::Preprocessing* frozen)>;

absl::StatusOr<ModelPtr> TrainFirstModel(const v1::FeatureSchema& schema, FirstEvidence evidence,
                                         const LearnerOptions& learner, uint64_t seed,
                                         const MemberTrainer& train = TrainMember);

// `evidence` is of the flows that the model was trained on. At most `per_class` of each are kept.
absl::StatusOr<ModelPtr> BundleForeignModel(const v1::FeatureSchema& schema, ForeignModel model,
                                            double threshold, FirstEvidence evidence,
                                            int per_class);

// `traffic` needs no labels.
absl::StatusOr<ModelPtr> TrainNoveltyBaseline(const v1::FeatureSchema& schema,
                                              const TrafficSample& traffic, double alert_share,
                                              uint64_t seed);

struct TrainingJob {
  int64_t proposal_id;
  v1::FeatureSchema schema;
  // Null on the first day. While there is none, or it is a novelty baseline and the labels lack a
  // class, the challenger is a novelty baseline.
  ModelPtr incumbent;
  std::shared_ptr<const Evidence> labels;
  // For the challenger's baseline. If it is empty, the incumbent's is kept.
  TrafficSample traffic;
  const Policy* policy;
  TrainingOptions options;
  int holdout_rows;
  uint64_t seed;
};

struct Challenger {
  ModelPtr model;
  // Labelled rows that were set aside for the gate.
  Evidence holdout;
  // See PastAttacks. Only under a policy with vetoes.
  Evidence past_attacks;
};

absl::StatusOr<Challenger> TrainChallenger(const TrainingJob& job,
                                           const MemberTrainer& train = TrainMember);

// The job's schema is not its incumbent's, so nothing is handed down but the rows of `set`, which
// have the new features. The job's traffic is not empty, and its labels are not read.
absl::StatusOr<ModelPtr> TrainOnNewFeatures(const TrainingJob& job, TrainingSet set);

}  // namespace driftgate
