#include "lib/model/model.h"

#include <cmath>

#include <absl/strings/escaping.h>

#include "lib/base/codec.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/model/calibration.h"

namespace driftgate {
namespace {

constexpr std::string_view kBundleMagic = "DRIFTGMB";
constexpr uint32_t kBundleFormat = 1;
constexpr size_t kMaxPayloadBytes = 256 << 20;
constexpr uint32_t kMaxRowWeight = 1000;

absl::Status ValidateMember(const internal::Member& member, const internal::ModelBundle& bundle) {
  if (!(member.weight() > 0 && member.weight() <= 1) ||
      (bundle.members_size() > 1 && !member.has_calibration()) ||
      !std::isfinite(member.calibration().slope() + member.calibration().intercept())) {
    return DataLoss("a member's weight or calibration is unusable");
  }
  if (member.has_trees()) return ValidateTrees(member, bundle.schema());
  if (!member.has_svm()) return DataLoss("it holds a kind of classifier that this release lacks");
  RETURN_IF_ERROR(ValidatePreprocessing(member.preprocessing(), bundle.schema()));
  return ValidateSvm(member.svm(), member.preprocessing().components().columns());
}

absl::Status ValidateBundle(const internal::ModelBundle& bundle) {
  const v1::FeatureSchema& schema = bundle.schema();
  RETURN_IF_ERROR(MatchFeatures(schema, schema).status());
  if (bundle.members().empty() || !std::isfinite(bundle.threshold())) {
    return DataLoss("it holds no classifier");
  }
  for (const internal::Member& member : bundle.members())
    RETURN_IF_ERROR(ValidateMember(member, bundle));
  const auto fits = [&](const internal::EvidenceRow& row) {
    return row.numbers_size() == schema.numbers_size() &&
           row.categories_size() == schema.texts_size() && IsKnown(row.label()) &&
           row.weight() >= 1 && row.weight() <= kMaxRowWeight;
  };
  if (!std::ranges::all_of(bundle.training(), fits) ||
      !std::ranges::all_of(bundle.validation(), fits)) {
    return DataLoss("its training rows do not fit its features");
  }
  return ValidateBaseline(bundle.baseline(), schema);
}

}  // namespace

absl::Status ValidateBaseline(const internal::Baseline& baseline, const v1::FeatureSchema& schema) {
  RETURN_IF_ERROR(ValidatePreprocessing(baseline.projection(), schema));
  const auto complete = [](const internal::FeatureProfile& profile) {
    return profile.shares_size() == profile.edges_size() + profile.categories_size();
  };
  if (baseline.profiles_size() != schema.numbers_size() + schema.texts_size() ||
      !std::ranges::all_of(baseline.profiles(), complete)) {
    return DataLoss("its monitor's baseline does not fit its features");
  }
  const uint32_t columns = baseline.projection().components().columns();
  for (const internal::FloatMatrix* rows : {&baseline.reference(), &baseline.calibration()}) {
    if (rows->columns() != columns || rows->values().empty() ||
        rows->values_size() % columns != 0 ||
        !std::ranges::all_of(rows->values(), [](float value) { return std::isfinite(value); })) {
      return DataLoss("its monitor's baseline is unusable");
    }
  }
  return absl::OkStatus();
}

MemberScorer::MemberScorer(const internal::Member& member, int numbers, double threshold)
    : scorer_(member.has_trees() ? Scorer(TreeScorer(member, numbers))
                                 : ProjectedSvm{Projection(member.preprocessing()),
                                                SvmScorer(member.svm(), threshold)}) {}

void MemberScorer::Score(const FeatureRows& rows, std::span<double> scores) const {
  std::visit([&](const auto& scorer) { scorer.Score(rows, scores); }, scorer_);
}

void MemberScorer::ProjectedSvm::Score(const FeatureRows& rows, std::span<double> scores) const {
  // A slice's projection stays in the first-level cache until it is scored.
  constexpr size_t kSlice = 256;
  thread_local Matrix projected;
  for (size_t first = 0; first < rows.size(); first += kSlice) {
    const size_t count = std::min(kSlice, rows.size() - first);
    projection.Apply(rows, first, count, projected);
    svm.Score(projected, scores.subspan(first, count));
  }
}

Model::Model(internal::ModelBundle bundle, std::string bytes, std::string checksum)
    : bundle_(std::move(bundle)), bytes_(std::move(bytes)), checksum_(std::move(checksum)) {
  for (const internal::Member& member : bundle_.members()) {
    members_.emplace_back(member, schema().numbers_size(),
                          bundle_.members_size() == 1 ? bundle_.threshold() : 0);
  }
}

absl::StatusOr<ModelPtr> Model::FromBundle(internal::ModelBundle bundle) {
  RETURN_IF_ERROR(At("the model is unusable", ValidateBundle(bundle)));
  internal::BundleEnvelope envelope;
  envelope.set_format_version(kBundleFormat);
  envelope.set_payload(Compress(bundle.SerializeAsString()));
  envelope.set_sha256(Sha256(envelope.payload()));
  std::string bytes = std::string(kBundleMagic) + envelope.SerializeAsString();
  if (bytes.size() > kMaxBundleBytes || bundle.ByteSizeLong() > kMaxPayloadBytes) {
    return InvalidArgument("the model is over the limit of {} MiB; train on fewer flows per class",
                           kMaxBundleBytes >> 20);
  }
  return ModelPtr(
      new Model(std::move(bundle), std::move(bytes), absl::BytesToHexString(envelope.sha256())));
}

absl::StatusOr<ModelPtr> Model::FromBytes(std::string bytes) {
  if (!bytes.starts_with(kBundleMagic)) {
    return InvalidArgument("not a driftgate model bundle; make one with `driftgate train`");
  }
  const auto damaged = [](std::string_view cause) {
    return DataLoss("the model bundle is damaged: {}; use another copy or train again", cause);
  };
  internal::BundleEnvelope envelope;
  if (!envelope.ParseFromString(bytes.substr(kBundleMagic.size())) ||
      envelope.format_version() == 0) {
    return damaged("it is cut short or garbled");
  }
  if (envelope.format_version() > kBundleFormat) {
    return FailedPrecondition(
        "the model bundle has format {} and this release reads up to {}; "
        "upgrade driftgate",
        envelope.format_version(), kBundleFormat);
  }
  if (Sha256(envelope.payload()) != envelope.sha256()) return damaged("its checksum is wrong");
  ASSIGN_OR_RETURN(const std::string payload, Decompress(envelope.payload(), kMaxPayloadBytes));
  internal::ModelBundle bundle;
  if (!bundle.ParseFromString(payload)) return damaged("its payload is garbled");
  if (const absl::Status valid = ValidateBundle(bundle); !valid.ok())
    return damaged(MessageOf(valid));
  return ModelPtr(
      new Model(std::move(bundle), std::move(bytes), absl::BytesToHexString(envelope.sha256())));
}

absl::StatusOr<ModelPtr> Model::FromFile(const std::string& path) {
  ASSIGN_OR_RETURN(std::string bytes, ReadFile(path, kMaxBundleBytes));
  return At(Printable(path), FromBytes(std::move(bytes)));
}

void Model::Score(const FeatureRows& rows, std::vector<double>& scores) const {
  scores.assign(rows.size(), 0);
  if (members_.size() == 1) return members_.front().Score(rows, scores);
  thread_local std::vector<double> own;
  own.resize(rows.size());
  for (int i = 0; i < bundle_.members_size(); ++i) {
    const internal::Member& member = bundle_.members(i);
    members_[i].Score(rows, own);
    for (size_t row = 0; row < rows.size(); ++row) {
      scores[row] += member.weight() * AttackProbability(member.calibration(), own[row]);
    }
  }
}

int64_t Model::ScoringCost() const {
  // As the kernels count: ten for a power of two, and four for a split, which is every other node.
  int64_t cost = 0;
  for (const internal::Member& member : bundle_.members()) {
    cost += member.preprocessing().components().values_size();
    cost += member.svm().support_vectors().values_size() + 10 * member.svm().coefficients_size();
    for (const internal::Tree& tree : member.trees().trees()) cost += 2 * tree.values_size();
  }
  return cost;
}

internal::Calibration Model::LoneCalibration() const {
  if (bundle_.members(0).has_calibration()) return bundle_.members(0).calibration();
  const Evidence rows(held_out().begin(), held_out().end());
  if (!rows.empty()) return FitCalibration(ScoreEvidence(*this, rows), rows);
  internal::Calibration logistic;
  logistic.set_slope(1);
  return logistic;
}

std::vector<double> Model::Probabilities(const FeatureRows& rows) const {
  std::vector<double> scores;
  Score(rows, scores);
  if (members_.size() > 1) return scores;
  const internal::Calibration calibration = LoneCalibration();
  for (double& score : scores) score = AttackProbability(calibration, score);
  return scores;
}

std::vector<internal::Member> Model::CalibratedMembers() const {
  std::vector<internal::Member> members(bundle_.members().begin(), bundle_.members().end());
  if (members.size() == 1) *members.front().mutable_calibration() = LoneCalibration();
  return members;
}

const google::protobuf::RepeatedPtrField<internal::EvidenceRow>& Model::held_out() const {
  const auto attacks = std::ranges::count_if(bundle_.validation(), IsAttack);
  const bool both_classes = attacks > 0 && attacks < bundle_.validation_size();
  return both_classes ? bundle_.validation() : bundle_.training();
}

absl::StatusOr<ModelPtr> Model::Stripped() const {
  internal::ModelBundle bundle = bundle_;
  bundle.clear_training();
  bundle.clear_validation();
  return FromBundle(std::move(bundle));
}

}  // namespace driftgate
