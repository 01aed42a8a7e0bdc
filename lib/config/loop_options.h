#pragma once

#include "lib/adapt/options.h"
#include "lib/labels/budget.h"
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

}  // namespace driftgate
