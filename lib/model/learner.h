#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "driftgate/internal/bundle.pb.h"
#include "lib/base/status.h"
#include "lib/model/evidence_rows.h"

namespace driftgate {

struct LearnerOptions {
  std::string name = "trees";
  // Also fits probabilities, on five folds. Training takes about four times as long.
  bool calibrate = false;
};

std::vector<std::string> LearnerNames();

// Trains one member behind preprocessing that is fitted on `rows`, or behind `frozen` if that is
// given. The same arguments give the same bytes, however many trainings run at once.
absl::StatusOr<internal::Member> TrainMember(const Evidence& rows, const LearnerOptions& options,
                                             uint64_t seed,
                                             const internal::Preprocessing* frozen = nullptr);

}  // namespace driftgate
