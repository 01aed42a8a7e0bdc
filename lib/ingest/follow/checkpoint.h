#pragma once

#include <string_view>

#include "driftgate/internal/follow.pb.h"
#include "lib/base/status.h"

namespace driftgate {

// A follower's checkpoint is this line and a FollowCheckpoint.
inline constexpr std::string_view kFollowCheckpointLine = "follow 2\n";

// Also reads the first form, which had a line of text for each file. Empty text is a fresh start.
absl::StatusOr<internal::FollowCheckpoint> ParseFollowCheckpoint(std::string_view text);

}  // namespace driftgate
