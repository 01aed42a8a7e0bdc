#include "lib/learn/training.h"

#include <ranges>
#include <set>

#include <absl/strings/numbers.h>

#include "lib/base/random.h"
#include "lib/flow/record.h"
#include "lib/model/learner.h"

namespace driftgate {
namespace {

constexpr size_t kPresumedActivities = 2048;
constexpr size_t kAnsweredActivities = 2048;
// Shared among an activity's rows.
constexpr int kAnsweredWeight = 64;
constexpr int kPresumedWeight = 16;
// The log of the odds of an attack, between classes of equal weight. Attacks are far rarer.
constexpr double kActivityThreshold = 2;

void AddActivity(const ActivityRows& features, v1::Label label, int weight, Evidence& rows) {
  for (const internal::FeatureRow& one : features) {
    internal::EvidenceRow& row = rows.emplace_back();
    row.mutable_numbers()->Add(one.values().begin(), one.values().end());
    row.set_label(label);
    row.set_weight(std::max(weight / features.size(), 1));
  }
}

}  // namespace

bool Teaches(const v1::Answer& answer) {
  return answer.state() == v1::ANSWER_STATE_IN_FORCE && IsKnown(answer.label());
}

bool AlertsOnAny(const ActivityScorer& model, const ActivityRows& rows) {
  return std::ranges::any_of(
      rows, [&](const internal::FeatureRow& row) { return model.Alerts(row.values()); });
}

uint64_t FingerprintOf(const v1::Activity& activity) {
  uint64_t fingerprint = 0;
  return absl::SimpleHexAtoi(activity.id(), &fingerprint) ? fingerprint : 0;
}

std::optional<ActivityTraining> ActivityTraining::Gather(const AnswerBook& answers,
                                                         const ActivityPool& pool, int64_t version,
                                                         uint64_t seed) {
  ActivityTraining training{.version = version, .last_answer_id = answers.last_id()};
  std::set<std::string> suspects;
  // Of each class, the latest.
  std::array<size_t, 2> taken{};
  for (const auto& [id, record] : std::views::reverse(answers.records())) {
    const v1::Answer& answer = record.answer();
    const bool attack = answer.label() == v1::LABEL_ATTACK;
    if (attack) suspects.insert(answer.activity().host());
    if (Teaches(answer) && ++taken[attack ? 1 : 0] <= kAnsweredActivities)
      AddActivity(record.rows(), answer.label(), kAnsweredWeight, training.rows);
  }
  if (std::ranges::none_of(training.rows, IsAttack)) return std::nullopt;

  for (const auto& [id, entry] : pool.entries()) {
    if (entry.sample.severity() >= v1::SEVERITY_MEDIUM)
      suspects.insert(entry.sample.activity().host());
  }
  std::vector<const ActivityPool::Entry*> quiet;
  for (const auto& [id, entry] : pool.entries()) {
    if (entry.sample.severity() < v1::SEVERITY_LOW && !entry.model_alerted &&
        !answers.Covers(entry.sample) && !answers.SharesAttackersPeer(entry.sample.activity()) &&
        !suspects.contains(entry.sample.activity().host()))
      quiet.push_back(&entry);
  }
  Random(seed, "presumed benign", version).Shuffle(quiet);
  quiet.resize(std::min(quiet.size(), kPresumedActivities));
  for (const ActivityPool::Entry* entry : quiet) {
    AddActivity(entry->rows, v1::LABEL_BENIGN, kPresumedWeight, training.rows);
    training.presumed_benign.push_back(FingerprintOf(entry->sample.activity()));
  }
  std::ranges::sort(training.presumed_benign);
  if (std::ranges::all_of(training.rows, IsAttack)) return std::nullopt;
  return training;
}

absl::StatusOr<internal::ActivityModel> ActivityTraining::Run() const {
  internal::ActivityModel model;
  model.set_version(version);
  model.set_threshold(kActivityThreshold);
  for (const internal::EvidenceRow& row : rows) {
    if (!IsAttack(row)) continue;
    const std::vector<float> features(row.numbers().begin(), row.numbers().end());
    model.set_attack_shapes(model.attack_shapes() | ShapeOf(features));
  }
  ASSIGN_OR_RETURN(*model.mutable_trees(), TrainMember(rows, {.name = "trees"}, version));
  return model;
}

}  // namespace driftgate
