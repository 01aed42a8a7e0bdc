#pragma once

#include <string>
#include <vector>

#include "lib/ingest/files/survey.h"

namespace driftgate {

// What a command's INPUT arguments stand for, in the order in which it is to be read.
struct InputPlan {
  // The logs and tables of a step are merged by time. Any other file is a step of its own.
  std::vector<std::vector<FileSurvey>> steps;
  // The logs of names and of open connections, which go with every step.
  std::vector<FileSurvey> beside;
  // Every file that was looked at.
  std::vector<std::string> paths;
};

// Arguments keep their order, but captures next to each other go by time. What is not traffic is
// left out and reported, unless it is named and could be a mistake: its reader will then say what
// is wrong with it. There is at least one step. It is empty only if the first log of `beside` lists
// open connections, which are then the only flows.
absl::StatusOr<InputPlan> PlanInputs(const std::vector<std::string>& paths, ReadContext& context);

}  // namespace driftgate
