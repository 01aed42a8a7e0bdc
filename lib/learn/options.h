#pragma once

#include <cstdint>

#include "lib/base/time.h"

namespace driftgate {

struct LearnerSettings {
  // Without this it asks nothing and trains nothing. Answers still decide their flows.
  bool enabled = true;
  uint64_t seed = 1;
  // Each commit waits for an operator.
  bool needs_approval = false;
  // The most questions in a day. About half go to activities in which nothing was found.
  int questions_per_day = 40;
  // A question that nobody answers is closed after this long. Four days outlast a long weekend.
  Duration question_lapse = std::chrono::days(4);

  // The probe: how many false findings a missed activity costs, the error level of a certificate,
  // and the most questions.
  double miss_cost = 3;
  double alpha = 0.05;
  int probe_cap = 12;
  // The most hosts in a day on which a challenger may alone raise a false finding.
  int false_findings_per_day = 3;
};

}  // namespace driftgate
