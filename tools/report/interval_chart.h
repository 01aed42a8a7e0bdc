#pragma once

#include <string>
#include <vector>

#include "lib/study/inference.h"
#include "tools/report/chart.h"
#include "tools/report/html.h"

namespace driftgate::report {

// A difference of shares, and its interval.
struct IntervalRow {
  std::string name;
  double mean;
  // Absent if there is too little to estimate one from.
  std::optional<Interval> interval;
  // The class that colours it: "gain", "cost" or "neither".
  std::string_view tone;
  std::string verdict;
  std::string detail;
};

// One row for each, on a common scale of points, with the band from -`band` to `band` shaded.
Html DrawIntervals(const std::vector<IntervalRow>& rows, double band);

}  // namespace driftgate::report
