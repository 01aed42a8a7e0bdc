#pragma once

#include "driftgate/v1/status.pb.h"
#include "lib/base/time.h"
#include "lib/doctor/problems.h"

namespace driftgate {

// It outlasts a long weekend.
inline constexpr Duration kUnansweredFor = std::chrono::days(4);

// What a daemon knows of itself besides its status.
struct Vitals {
  Time now;
  Duration uptime{};
  // `sources.silent_seconds`.
  Duration silent_after{};
  // Whether questions have gone unanswered for kUnansweredFor, and no other was answered either.
  bool questions_ignored = false;
};

// Adds the problems of the daemon as a whole: its store, outputs, fleet and questions.
void CheckStatus(const v1::DaemonStatus& status, const Vitals& vitals, Problems& problems);

// Whether `network.home` leaves anything outside.
void CheckHomeSetting(const std::vector<std::string>& home, Problems& problems);

}  // namespace driftgate
