#pragma once

#include "lib/model/model.h"
#include "tests/support/instruction_sets.h"
#include "tests/support/testing.h"

namespace driftgate {

inline std::vector<double> ScoresOf(const internal::Member& member, const Evidence& rows) {
  std::vector<double> scores(rows.size());
  MemberScorer(member, rows.front().numbers_size(), 0).Score(FeaturesOf(rows), scores);
  return scores;
}

}  // namespace driftgate
