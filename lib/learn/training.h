#pragma once

#include <cstdint>
#include <vector>

#include "lib/base/status.h"
#include "lib/detect/knowledge.h"
#include "lib/learn/answer_book.h"
#include "lib/model/evidence_rows.h"

namespace driftgate {

// All that training needs. It may be run on any thread.
struct ActivityTraining {
  // Every answered activity weighs the same, however many flows it has. A few dozen answers show
  // too little of what is normal, so a sample of unanswered activities in which nothing was found
  // stands in for the rest of the site, at less weight (Elkan and Noto, 2008). Nothing unless an
  // attack has been answered.
  static std::optional<ActivityTraining> Gather(const AnswerBook& answers, const ActivityPool& pool,
                                                int64_t version, uint64_t seed);

  absl::StatusOr<internal::ActivityModel> Run() const;

  int64_t version = 0;
  int64_t last_answer_id = 0;
  // How many mistakes of the incumbent led to it.
  int mistakes = 0;
  Evidence rows;
  // The fingerprints of those unanswered activities, ascending.
  std::vector<uint64_t> presumed_benign;
};

// Whether an answer may be trained on.
bool Teaches(const v1::Answer& answer);

// Whether the model alerts on an activity at any of its ages.
bool AlertsOnAny(const ActivityScorer& model, const ActivityRows& rows);

uint64_t FingerprintOf(const v1::Activity& activity);

}  // namespace driftgate
