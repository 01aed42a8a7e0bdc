// A model for the first day, when there are no labels: a one-class SVM (Schölkopf et al. 2001) that
// scores how unlike the usual traffic a flow is.
#pragma once

#include "driftgate/internal/bundle.pb.h"
#include "lib/base/status.h"
#include "lib/model/evidence_rows.h"

namespace driftgate {

// `flows` are in random order, and their labels are not read. Half of them fit the model; of the
// other half, at most `alert_share` score above 0.
absl::StatusOr<internal::Member> TrainNoveltyMember(const Evidence& flows, double alert_share);

}  // namespace driftgate
