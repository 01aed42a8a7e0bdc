#include "tools/report/interval_chart.h"

#include <algorithm>

#include <fmt/format.h>

#include "tools/report/figures.h"

namespace driftgate::report {
namespace {

// Places are in points.
Html DrawInterval(const IntervalRow& row, const Scale& x, double band) {
  Chart picture{.height = 56, .left_margin = 12, .right_margin = 12, .x = x};
  picture.layers = {{"columns", "--wash", {{0, 1}}, /*size=*/200 * band},
                    {"rules", "--quiet", {{0}}, /*size=*/1},
                    {"dots", "--tone", {{100 * row.mean}}, /*size=*/4}};
  std::string range;
  if (row.interval) {
    const auto [low, high] = *row.interval;
    picture.layers.push_back({"span", "--tone", {{100 * low}, {100 * high}}, /*size=*/2.5});
    range = fmt::format("({} to {})", SignedPoints(low), SignedPoints(high));
  }
  return Markup(R"(<div class="interval {}"><p><b>{}</b> <br>{} <span>{}</span></p>
{}
<p><strong>{}</strong> <br><span>{}</span></p></div>
)",
                row.tone, row.name, SignedPoints(row.mean), range, DrawChart(picture), row.verdict,
                row.detail);
}

}  // namespace

Html DrawIntervals(const std::vector<IntervalRow>& rows, double band) {
  Interval all{-band, band};
  for (const IntervalRow& row : rows) {
    const Interval own = row.interval.value_or(Interval{row.mean, row.mean});
    all = {std::min(all.low, own.low), std::max(all.high, own.high)};
  }
  const double room = std::max(0.05 * (all.high - all.low), 0.001);
  Scale x{100 * (all.low - room), 100 * (all.high + room), Unit::kPoints, /*labelled=*/false,
          /*grid=*/true};
  Html chart;
  for (const IntervalRow& row : rows) chart += DrawInterval(row, x, band);
  x.labelled = true;
  return Markup(R"(<div class="intervals">{}<div class="interval scale">{}</div></div>)", chart,
                DrawChart({.height = 24, .left_margin = 12, .right_margin = 12, .x = x}));
}

}  // namespace driftgate::report
