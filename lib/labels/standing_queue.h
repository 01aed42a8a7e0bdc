// The requests that belong to no proposal: flows chosen to train on and, one in ten, a uniform draw
// that tells how the incumbent is doing.
#pragma once

#include <cstdint>

#include "lib/labels/tables.h"

namespace driftgate {

// The queue is kept short, so that what an analyst sees was chosen with the latest answers known.
inline constexpr int64_t kMaxStandingRequests = 40;

// The health sample of one model's alerts, or of its other flows.
Draw HealthDraw(int64_t version, bool of_alerts);

// Opens up to `count` requests about the windows that have closed since the last call. `incumbent`
// has served since `first_window`.
void FillStandingQueue(const VersionedModel& incumbent, int64_t first_window, int64_t count,
                       uint64_t seed, LabelTables& tables, Time now);

}  // namespace driftgate
