#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "lib/adapt/training_set.h"
#include "lib/base/status.h"
#include "lib/gate/gate.h"

namespace driftgate {

// What a policy's gate goes by.
enum class GateInput : uint8_t {
  // Nothing: the challenger is committed.
  kNone,
  // Nothing: it is left to an operator, and no monitor triggers.
  kOperator,
  // Labels drawn after training, looked at once.
  kProbe,
  // Half of such a probe checks the incumbent before training; the other half decides.
  kCheckThenProbe,
  // Labels drawn after training, looked at after each block.
  kSequence,
  // The same, and an undecided probe goes on in later windows.
  kDeferrableSequence,
  // Labels for the flows that the two models disagree on, in traffic that comes after training.
  kContested,
  // Labels set aside from the training labels.
  kHoldout,
  // The latest window, without labels.
  kWindow,
  // The same, and each model's validation rows.
  kWindowAndValidation,
};

// A named choice of four independent parts.
struct Policy {
  std::string_view name;

  // Trigger: this monitor, in place of the configured one.
  std::string_view monitor;

  // Training set. A policy that chooses its labels keeps a queue of requests open at all times, and
  // is also triggered by answers that contradict the incumbent.
  bool chooses_labels = false;
  OldRows old_rows = OldRows::kAny;

  // Gate.
  GateInput input = GateInput::kNone;
  v1::Decision (*decide)(const ProbeLook& look) = nullptr;
  v1::Decision (*decide_unlabelled)(const ModelView& incumbent,
                                    const ModelView& challenger) = nullptr;
  // Its error level; 0 if it controls none.
  double alpha = 0;

  // Deployment: the challenger joins the incumbent rather than replaces it.
  bool ensemble = false;
  // The audit and the vetoes can stop a commit, and probation can undo one.
  bool guarded = false;
};

std::span<const Policy> Policies();
absl::StatusOr<const Policy*> FindPolicy(std::string_view name);

}  // namespace driftgate
