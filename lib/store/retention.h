#pragma once

#include <cstdint>

#include "lib/base/time.h"

namespace driftgate {

// How much the store keeps. People's labels, and their flows, are never removed.
struct RetentionOptions {
  // Bounds on the windows' samples. The newest window is always kept.
  int64_t max_megabytes = 1024;
  Duration max_age = std::chrono::days(14);
  // The latest models, besides those that the controller can still reach.
  int64_t models = 100;
  // Of window summaries, events, proposals, alerts, suppressions, rules and tokens, each.
  int64_t history = 100'000;
};

}  // namespace driftgate
