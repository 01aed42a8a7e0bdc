// What a challenger trains on.
#pragma once

#include <array>
#include <cstdint>

#include "driftgate/internal/bundle.pb.h"
#include "lib/model/evidence_rows.h"

namespace driftgate {

// Which of the incumbent's rows may join the fresh ones.
enum class OldRows : uint8_t { kAny, kFirstModel };

struct TrainingRecipe {
  // With top-up, old rows fill each class to the incumbent's size, or towards `per_class` if that
  // is larger, and the fresh rows are weighted up to count about as much as the old. Without it
  // there are no weights, and kFirstModel adds one old row for each fresh one.
  bool top_up = true;
  OldRows old_rows = OldRows::kAny;
  // For labels that were chosen, and are few: every attack that was labelled in service stays
  // weighted up, and a class grows to twice `per_class` before its oldest rows go. It implies
  // top-up.
  bool chosen = false;
  size_t per_class = 2000;
  uint32_t max_weight = 20;
  // Fresh rows that are set aside instead: the newest for validation, and distinct ones at random
  // for a probe, in which case the training rows are made distinct too.
  size_t validation_rows = 0;
  size_t holdout_rows = 0;
};

struct TrainingSet {
  // Oldest first within each class.
  Evidence training;
  Evidence validation;
  Evidence holdout;
  // How many training rows the incumbent did not have: benign, then attack.
  std::array<int64_t, 2> fresh{};
  // How many of the incumbent's were left out because their labels no longer hold.
  std::array<int64_t, 2> withdrawn{};
};

// `labels` holds the latest label of each recently labelled flow, oldest first. One that the
// incumbent already trained on is not fresh; one that differs, or is retracted, replaces the
// incumbent's row. A bulk rule that is among them keeps only the rows that are.
TrainingSet BuildTrainingSet(const Evidence& labels, const internal::ModelBundle& incumbent,
                             const TrainingRecipe& recipe, uint64_t seed);

// Attacks that a challenger should still catch, as far as `labels` do not overturn them: those that
// the incumbent kept back, and those that it learnt in service.
Evidence PastAttacks(const internal::ModelBundle& incumbent, const Evidence& labels);

}  // namespace driftgate
