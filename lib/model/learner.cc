#include "lib/model/learner.h"

#include <array>

#include "lib/base/random.h"
#include "lib/model/calibration.h"
#include "lib/model/model.h"
#include "lib/model/preprocessing.h"
#include "lib/model/svm_training.h"
#include "lib/model/tree_training.h"

namespace driftgate {
namespace {

constexpr size_t kFolds = 5;

struct Learner {
  std::string_view name;
  internal::Preprocessing (*preprocess)(const Evidence& rows);
  // Sets the classifier of a member that has its preprocessing.
  void (*classify)(const Evidence& rows, internal::Member& member);
};

template <int Cost>
void TrainSvm(const Evidence& rows, internal::Member& member) {
  const Matrix points = Projection(member.preprocessing()).Apply(FeaturesOf(rows));
  *member.mutable_svm() = LibsvmModel(points, rows, Cost).ToProto();
}

void TrainTrees(const Evidence& rows, internal::Member& member) {
  constexpr int kRounds = 60;
  // Frozen preprocessing brings more than trees use.
  internal::Preprocessing vocabularies;
  *vocabularies.mutable_vocabularies() = member.preprocessing().vocabularies();
  *member.mutable_trees() = XgboostModel(EncodeInputs(rows, vocabularies), rows, kRounds).ToProto();
  *member.mutable_preprocessing() = std::move(vocabularies);
  // Their score is already the log of the odds.
  if (!member.has_calibration()) member.mutable_calibration()->set_slope(1);
}

constexpr auto kLearners = std::to_array<Learner>({
    {"svm", [](const Evidence& rows) { return FitPreprocessing(rows, 8); }, TrainSvm<1>},
    {"svm-log",
     [](const Evidence& rows) { return FitPreprocessing(rows, 24, NumberScale::kSignedLog); },
     TrainSvm<30>},
    {"trees", FitVocabularies, TrainTrees},
});

// Scores each row with a classifier that did not train on it. Folds are stratified.
std::vector<double> CrossValidate(const Learner& learner, const Evidence& rows,
                                  internal::Member member, uint64_t seed) {
  std::vector<size_t> order = Random(seed, "folds").Choose(rows.size(), rows.size());
  std::ranges::stable_partition(order, [&](size_t i) { return IsAttack(rows[i]); });
  std::vector<double> scores(rows.size());
  for (size_t fold = 0; fold < kFolds; ++fold) {
    Evidence training;
    Evidence held_out;
    for (size_t i = 0; i < order.size(); ++i) {
      (i % kFolds == fold ? held_out : training).push_back(rows[order[i]]);
    }
    learner.classify(training, member);
    std::vector<double> fold_scores(held_out.size());
    MemberScorer(member, rows.front().numbers_size(), 0).Score(FeaturesOf(held_out), fold_scores);
    for (size_t i = 0; i < held_out.size(); ++i) scores[order[i * kFolds + fold]] = fold_scores[i];
  }
  return scores;
}

}  // namespace

std::vector<std::string> LearnerNames() { return NamesOf(kLearners); }

absl::StatusOr<internal::Member> TrainMember(const Evidence& rows, const LearnerOptions& options,
                                             uint64_t seed, const internal::Preprocessing* frozen) {
  ASSIGN_OR_RETURN(const Learner* learner, FindByName(kLearners, options.name, "learner"));
  const int64_t attacks = std::ranges::count_if(rows, IsAttack);
  const int64_t benign = std::ssize(rows) - attacks;
  if (std::min(attacks, benign) < (options.calibrate ? 2 : 1)) {
    return FailedPrecondition("training needs {} of each class, but has {} benign and {} attack",
                              options.calibrate ? "two flows" : "a flow", benign, attacks);
  }
  internal::Member member;
  member.set_weight(1);
  *member.mutable_preprocessing() = frozen != nullptr ? *frozen : learner->preprocess(rows);
  if (CountInputs(member.preprocessing(), rows.front().numbers_size()) == 0)
    return NothingToLearnFrom();
  if (options.calibrate) {
    *member.mutable_calibration() =
        FitCalibration(CrossValidate(*learner, rows, member, seed), rows);
  }
  learner->classify(rows, member);
  return member;
}

}  // namespace driftgate
