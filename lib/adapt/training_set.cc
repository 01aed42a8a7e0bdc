#include "lib/adapt/training_set.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <string>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "lib/adapt/audit.h"
#include "lib/base/random.h"

namespace driftgate {
namespace {

using RowRefs = std::vector<const internal::EvidenceRow*>;
using LabelsById = absl::flat_hash_map<std::string, v1::Label>;

constexpr size_t kMaxValidationRows = 512;

template <typename Range>
LabelsById IndexLabels(const Range& rows) {
  LabelsById labels;
  for (const internal::EvidenceRow& row : rows) {
    if (!row.flow_id().empty()) labels[row.flow_id()] = row.label();
  }
  return labels;
}

bool Agrees(const LabelsById& index, const internal::EvidenceRow& row) {
  const auto found = index.find(row.flow_id());
  return found != index.end() && found->second == row.label();
}

// Tells which of an incumbent's rows the latest labels have overtaken.
class LatestLabels {
 public:
  explicit LatestLabels(const Evidence& labels) : by_id_(IndexLabels(labels)) {
    for (const internal::EvidenceRow& row : labels) rules_.insert(row.rule_id());
    rules_.erase(0);
  }

  bool Mention(const internal::EvidenceRow& row) const { return by_id_.contains(row.flow_id()); }
  bool Supersede(const internal::EvidenceRow& row) const {
    return Mention(row) ? !Agrees(by_id_, row) : rules_.contains(row.rule_id());
  }

 private:
  LabelsById by_id_;
  absl::flat_hash_set<int64_t> rules_;
};

// Takes distinct rows at random, half of each class as far as a class can spare them. A flow whose
// label was corrected is fresh, but the incumbent has seen it.
Evidence CarveHoldout(RowRefs& fresh, const LabelsById& trained_on, size_t count, uint64_t seed) {
  absl::flat_hash_set<uint64_t> seen;
  std::erase_if(fresh, [&](const auto* row) { return !seen.insert(VectorHash(*row)).second; });
  Random(seed, "holdout").Shuffle(fresh);
  const size_t attacks =
      std::ranges::count_if(fresh, [](const auto* row) { return IsAttack(*row); });
  const size_t spare_benign = (fresh.size() - attacks) / 2;
  std::array<size_t, 2> wanted{};
  wanted[1] = std::min(attacks / 2, count - std::min(count / 2, spare_benign));
  wanted[0] = std::min(spare_benign, count - wanted[1]);
  Evidence holdout;
  std::erase_if(fresh, [&](const auto* row) {
    size_t& left = wanted[IsAttack(*row) ? 1 : 0];
    if (left == 0 || trained_on.contains(row->flow_id())) return false;
    --left;
    holdout.push_back(*row);
    return true;
  });
  return holdout;
}

// Adds the newest old rows of one class, then its fresh ones.
void AddClass(const RowRefs& old, const RowRefs& fresh, size_t incumbent_rows,
              const TrainingRecipe& recipe, Evidence& training) {
  const size_t target = std::max(incumbent_rows, (recipe.chosen ? 2 : 1) * recipe.per_class);
  size_t room = recipe.old_rows == OldRows::kFirstModel ? fresh.size() : 0;
  if (recipe.top_up || recipe.chosen) room = target - std::min(target, fresh.size());
  const size_t kept = std::min(room, old.size());
  for (const internal::EvidenceRow* row : std::span(old).last(kept)) {
    // What was fresh last time fades over a few generations.
    training.push_back(*row);
    training.back().set_weight(std::max(1U, row->weight() / 2));
  }
  for (const internal::EvidenceRow* row : fresh) {
    training.push_back(*row);
    training.back().set_weight(std::clamp<uint32_t>(kept / fresh.size(), 1, recipe.max_weight));
  }
}

// Bulk labels come by the hundred and unexamined, so they count once, as do benign flows, of which
// there is no lack. The attacks that were asked about together never outweigh two full classes,
// which bounds the cost of training too.
void WeighChosen(std::span<internal::EvidenceRow> of_class, const TrainingRecipe& recipe) {
  const auto was_asked = [](const internal::EvidenceRow& row) {
    return !row.flow_id().empty() && IsAnswer(row.source());
  };
  const size_t asked = std::max<size_t>(1, std::ranges::count_if(of_class, was_asked));
  for (internal::EvidenceRow& row : of_class) {
    row.set_weight(IsAttack(row) && was_asked(row)
                       ? std::clamp<uint32_t>(2 * recipe.per_class / asked, 1, recipe.max_weight)
                       : 1);
  }
}

RowRefs OfClass(const RowRefs& rows, bool attack) {
  RowRefs chosen;
  std::ranges::copy_if(rows, std::back_inserter(chosen),
                       [&](const auto* row) { return IsAttack(*row) == attack; });
  return chosen;
}

}  // namespace

TrainingSet BuildTrainingSet(const Evidence& labels, const internal::ModelBundle& incumbent,
                             const TrainingRecipe& recipe, uint64_t seed) {
  const LatestLabels latest(labels);
  const LabelsById trained_on = IndexLabels(incumbent.training());
  TrainingSet set;
  RowRefs fresh;
  for (const internal::EvidenceRow& row : labels) {
    if (IsKnown(row.label()) && !Agrees(trained_on, row)) fresh.push_back(&row);
  }
  RowRefs old;
  for (const internal::EvidenceRow& row : incumbent.training()) {
    if (latest.Supersede(row)) {
      ++set.withdrawn[IsAttack(row) ? 1 : 0];
    } else if (recipe.old_rows == OldRows::kAny || row.flow_id().empty()) {
      old.push_back(&row);
    }
  }

  for (const internal::EvidenceRow& row : incumbent.validation()) {
    if (!latest.Mention(row)) set.validation.push_back(row);
  }
  // Without top-up there are no old rows to fall back on, but then the batch was sized for this.
  const size_t spare = recipe.top_up ? fresh.size() / 2 : fresh.size();
  const size_t set_aside = std::min(recipe.validation_rows, spare);
  for (const internal::EvidenceRow* row : std::span(fresh).last(set_aside))
    set.validation.push_back(*row);
  fresh.resize(fresh.size() - set_aside);
  if (set.validation.size() > kMaxValidationRows) {
    set.validation.erase(set.validation.begin(), set.validation.end() - kMaxValidationRows);
  }
  if (recipe.holdout_rows > 0)
    set.holdout = CarveHoldout(fresh, trained_on, recipe.holdout_rows, seed);

  for (const bool attack : {false, true}) {
    const v1::Manifest& had = incumbent.manifest();
    const RowRefs fresh_of_class = OfClass(fresh, attack);
    const size_t first = set.training.size();
    AddClass(OfClass(old, attack), fresh_of_class, (attack ? had.attack() : had.benign()).rows(),
             recipe, set.training);
    if (recipe.chosen) WeighChosen(std::span(set.training).subspan(first), recipe);
    set.fresh[attack ? 1 : 0] = std::ssize(fresh_of_class);
  }
  return set;
}

Evidence PastAttacks(const internal::ModelBundle& incumbent, const Evidence& labels) {
  const LatestLabels latest(labels);
  Evidence attacks;
  const auto stands = [&](const internal::EvidenceRow& row) {
    return IsAttack(row) && !latest.Supersede(row);
  };
  std::ranges::copy_if(incumbent.validation(), std::back_inserter(attacks), stands);
  // A first model that had none to spare is known by its training rows alone.
  const bool none_kept = attacks.empty();
  std::ranges::copy_if(incumbent.training(), std::back_inserter(attacks),
                       [&](const internal::EvidenceRow& row) {
                         return stands(row) && (none_kept || !row.flow_id().empty());
                       });
  return attacks;
}

}  // namespace driftgate
