#pragma once

#include <span>
#include <string_view>

#include "lib/adapt/training_set.h"
#include "lib/base/status.h"
#include "lib/gate/gate.h"

namespace driftgate {

// A named choice of four independent parts.
struct Policy {
  struct Trigger {
    // If not, only an operator opens a proposal.
    bool automatic = true;
    // This monitor, in place of the configured one.
    std::string_view monitor;
    // Half of the probe's labels first check the incumbent, and nothing is trained if it holds up.
    bool checks_incumbent = false;
  };
  struct Training {
    // Keeps a queue of label requests open at all times, instead of drawing labels uniformly for
    // each proposal. Answers that contradict the incumbent then trigger too.
    bool chooses_labels = false;
    OldRows old_rows = OldRows::kAny;
  };
  struct Rollout {
    // The challenger joins the incumbent rather than replaces it.
    bool ensemble = false;
    // The audit and the vetoes can stop a commit, and probation can undo one. It takes a gate on
    // contested flows.
    bool guarded = false;
  };

  std::string_view name;
  Trigger trigger;
  Training training;
  Gate gate;
  Rollout deployment;
};

std::span<const Policy> Policies();
absl::StatusOr<const Policy*> FindPolicy(std::string_view name);

}  // namespace driftgate
