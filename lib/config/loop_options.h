#pragma once

#include "lib/adapt/options.h"
#include "lib/labels/budget.h"
#include "lib/learn/options.h"
#include "lib/sensor/window_builder.h"
#include "lib/store/retention.h"

namespace driftgate {

// The settings that a daemon and a replay have in common.
struct LoopOptions {
  ControllerOptions controller;
  WindowOptions window;
  LabelOptions labels;
  RetentionOptions retention;
};

inline LearnerSettings LearnerSettingsOf(const LoopOptions& loop) {
  LearnerSettings settings{
      .enabled = loop.labels.unit == "activity" && loop.controller.policy == "auto",
      .seed = loop.controller.seed,
      .needs_approval = loop.controller.gate.approval};
  if (loop.labels.per_day > 0) settings.questions_per_day = loop.labels.per_day;
  if (loop.controller.gate.alpha > 0) settings.alpha = loop.controller.gate.alpha;
  return settings;
}

}  // namespace driftgate
