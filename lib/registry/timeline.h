#pragma once

#include "driftgate/v1/model_service.pb.h"
#include "lib/history/window_table.h"
#include "lib/registry/registry.h"

namespace driftgate {

// A timeline has at most this many points, and as many marks.
inline constexpr int kMaxTimelineItems = 200;

// Sums up the windows that ended within `request.hours` of the newest. It reads each summary at
// most once, and holds only the points.
absl::StatusOr<v1::Timeline> MakeTimeline(const v1::GetTimelineRequest& request,
                                          const WindowTable& windows, const Registry& registry);

}  // namespace driftgate
