// Describes a chart to the console's chart kit. daemon/console/chart.d.ts explains the fields.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tools/report/html.h"

namespace driftgate::report {

// Counts; shares, as percentages; or differences of shares, in points.
enum class Unit : uint8_t { kCount, kShare, kPoints };

struct Mark {
  double x;
  std::optional<double> y;
  std::string title;
};

struct Layer {
  std::string_view shape;
  std::string_view colour;
  std::vector<Mark> points;
  double size = 2;
  double opacity = 1;
  bool dashed = false;
  bool upside_down = false;
};

struct Scale {
  double min = 0;
  double max = 1;
  Unit unit = Unit::kCount;
  bool labelled = false;
  bool grid = false;
};

struct Chart {
  int height;
  int left_margin = 8;
  int right_margin = 8;
  Scale x;
  // If labelled, it is widened to round numbers.
  Scale y;
  std::vector<Layer> layers;
};

Html DrawChart(const Chart& chart);

// Chart.js and the kit, for the end of a page, and the content policy that lets nothing else run.
Html ChartScript();
std::string ChartScriptPolicy();

}  // namespace driftgate::report
