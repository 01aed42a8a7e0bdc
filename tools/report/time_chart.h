// A value over the windows of a run, with the swaps marked above it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/study/trace.h"
#include "tools/report/chart.h"
#include "tools/report/html.h"

namespace driftgate::report {

struct Point {
  double window;
  double value;
};
using Curve = std::vector<Point>;

struct TimeChart {
  std::string title;
  // Beside the title: what the curve comes to.
  std::string detail;
  Curve curve;
  // Dashed, to compare with. May be empty.
  Curve reference;
  // Any number: those that lie close together share a mark.
  std::vector<Swap> swaps;
  // Whether the swaps are of many runs, and so are drawn as bars that count them.
  bool many_runs = false;
};

// What the charts of one section have in common.
struct TimeAxis {
  int64_t windows;
  std::optional<Time> start;
  std::optional<Time> end;
};

// The charts in a grid, all on one scale so that they can be compared.
Html DrawTimeCharts(const std::vector<TimeChart>& charts, const TimeAxis& time, Unit unit,
                    bool from_zero);

// Explains the curves by these names, and whichever marks `charts` have.
Html Legend(const std::vector<TimeChart>& charts, std::string_view curve,
            std::string_view reference);

}  // namespace driftgate::report
