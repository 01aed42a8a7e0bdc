#pragma once

#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "driftgate/internal/bundle.pb.h"
#include "lib/base/status.h"
#include "lib/model/accuracy.h"
#include "lib/model/preprocessing.h"
#include "lib/model/svm_scorer.h"
#include "lib/model/tree_scorer.h"

namespace driftgate {

inline constexpr size_t kMaxBundleBytes = 64 << 20;

// What a manifest names as the learner of a model that was trained without labels.
inline constexpr std::string_view kNoveltyLearner = "novelty";

// Checks a baseline that was read from outside.
absl::Status ValidateBaseline(const internal::Baseline& baseline, const v1::FeatureSchema& schema);

// One member's preprocessing and classifier. Thread-safe.
class MemberScorer {
 public:
  // A flow has so many `numbers`. Scores are exact near `threshold`.
  MemberScorer(const internal::Member& member, int numbers, double threshold);
  void Score(const FeatureRows& rows, std::span<double> scores) const;

 private:
  struct ProjectedSvm {
    void Score(const FeatureRows& rows, std::span<double> scores) const;

    Projection projection;
    SvmScorer svm;
  };
  using Scorer = std::variant<ProjectedSvm, TreeScorer>;

  Scorer scorer_;
};

class Model;
using ModelPtr = std::shared_ptr<const Model>;

// A verified bundle, ready to score. Immutable and thread-safe.
class Model {
 public:
  static absl::StatusOr<ModelPtr> FromBundle(internal::ModelBundle bundle);
  // Opens the bytes of a bundle file. Any damage is an error.
  static absl::StatusOr<ModelPtr> FromBytes(std::string bytes);
  static absl::StatusOr<ModelPtr> FromFile(const std::string& path);

  const internal::ModelBundle& bundle() const { return bundle_; }
  const v1::FeatureSchema& schema() const { return bundle_.schema(); }
  // The bundle file.
  const std::string& bytes() const { return bytes_; }
  // In hexadecimal.
  const std::string& checksum() const { return checksum_; }

  // A lone member gives its decision value; several give the weighted mean of their probabilities.
  // `rows` are of the model's schema.
  void Score(const FeatureRows& rows, std::vector<double>& scores) const;
  bool Alerts(double score) const { return score > bundle_.threshold(); }

  // Whether it only tells unusual flows from usual ones.
  bool is_novelty_baseline() const { return bundle_.manifest().learner() == kNoveltyLearner; }
  // About how many arithmetic operations one flow takes. Unlike a timing, it never varies.
  int64_t ScoringCost() const;

  // The chance that each flow is an attack. A model that was trained without calibration is
  // calibrated on its held_out() rows.
  std::vector<double> Probabilities(const FeatureRows& rows) const;
  std::vector<internal::Member> CalibratedMembers() const;

  // The validation rows or, if those lack a class, the training rows, which flatter the model.
  const google::protobuf::RepeatedPtrField<internal::EvidenceRow>& held_out() const;

  // The same model without its training and validation rows.
  absl::StatusOr<ModelPtr> Stripped() const;

 private:
  Model(internal::ModelBundle bundle, std::string bytes, std::string checksum);
  internal::Calibration LoneCalibration() const;

  internal::ModelBundle bundle_;
  std::string bytes_;
  std::string checksum_;
  std::vector<MemberScorer> members_;
};

template <typename Range>
std::vector<double> ScoreEvidence(const Model& model, const Range& rows) {
  std::vector<double> scores;
  model.Score(FeaturesOf(rows), scores);
  return scores;
}

template <typename Range>
Accuracy AccuracyOn(const Model& model, const Range& rows) {
  const std::vector<double> scores = ScoreEvidence(model, rows);
  Accuracy accuracy;
  auto score = scores.begin();
  for (const internal::EvidenceRow& row : rows) accuracy.Add(row.label(), model.Alerts(*score++));
  return accuracy;
}

}  // namespace driftgate
