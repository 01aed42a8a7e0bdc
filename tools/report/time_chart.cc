#include "tools/report/time_chart.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include <fmt/format.h>

#include "tools/report/figures.h"

namespace driftgate::report {
namespace {

// The most marks of one kind on a chart.
constexpr int kMarkColumns = 100;
// With more than this, a line from each mark down through the plot would hide the curves.
constexpr size_t kMostGuides = 24;

// The swaps of one kind that share a mark.
struct Cluster {
  int64_t first = std::numeric_limits<int64_t>::max();
  int64_t last = 0;
  int64_t count = 0;
};

std::map<int64_t, Cluster> Gather(const std::vector<Swap>& swaps, bool rollback, int64_t windows) {
  std::map<int64_t, Cluster> clusters;
  for (const Swap& swap : swaps) {
    if (swap.rollback != rollback) continue;
    Cluster& cluster = clusters[(swap.window - 1) * kMarkColumns / windows];
    cluster = {std::min(cluster.first, swap.window), std::max(cluster.last, swap.window),
               cluster.count + 1};
  }
  return clusters;
}

Html Triangle(bool rollback) {
  return Markup(R"(<path d="{}"/>)", rollback ? "M-5 -9h10l-5 9z" : "M-5 0h10l-5 -9z");
}

// The margins that the marks and the plot below them share.
Chart Frame(int height, int64_t windows) {
  return {.height = height,
          .left_margin = 48,
          .right_margin = 14,
          .x = {.max = static_cast<double>(std::max<int64_t>(windows, 1))}};
}

// Commits point up and rollbacks down. `tallest` is the most commits that share a mark.
Layer SwapMarks(const TimeChart& chart, bool rollback, int64_t windows, int64_t tallest) {
  Layer layer{.shape = chart.many_runs ? "columns" : "triangles",
              .colour = rollback ? "--cost" : "--gain",
              .size = chart.many_runs ? static_cast<double>(windows) / kMarkColumns : 6,
              .upside_down = rollback};
  for (const auto& [column, cluster] : Gather(chart.swaps, rollback, windows)) {
    const double share =
        static_cast<double>(cluster.count) / static_cast<double>(std::max(tallest, cluster.count));
    const double bar = (rollback ? -1 : 1) * std::max(share, 0.3);
    const double triangle = rollback ? 0.25 : 0.7;
    layer.points.push_back(
        {static_cast<double>(cluster.first + cluster.last) / 2, chart.many_runs ? bar : triangle,
         fmt::format("{} after {}", Many(cluster.count, rollback ? "rollback" : "promotion"),
                     WindowRange(cluster.first, cluster.last))});
  }
  return layer;
}

Layer LineOf(const Curve& curve, Layer look) {
  look.shape = "line";
  for (const Point& point : curve) look.points.push_back({point.window, point.value});
  return look;
}

Html DrawTimeChart(const TimeChart& chart, const TimeAxis& time, const Scale& y, int64_t tallest) {
  Chart marks = Frame(28, time.windows);
  marks.y = {.min = -1};
  Chart plot = Frame(190, time.windows);
  plot.x.labelled = true;
  plot.y = y;
  for (const bool rollback : {false, true}) {
    const Layer& swaps =
        marks.layers.emplace_back(SwapMarks(chart, rollback, time.windows, tallest));
    if (chart.many_runs || chart.swaps.size() > kMostGuides) continue;
    plot.layers.push_back({"rules", swaps.colour, swaps.points, /*size=*/1, /*opacity=*/0.3});
  }
  plot.layers.push_back(
      LineOf(chart.reference, {.colour = "--quiet", .size = 1.5, .dashed = true}));
  plot.layers.push_back(LineOf(chart.curve, {.colour = "--curve"}));
  return Markup(R"(<figure><figcaption><b>{}</b> <span>{}</span></figcaption>
{}{}
<p class="ends"><span>{}</span><span>window</span><span>{}</span></p></figure>
)",
                chart.title, chart.detail, tallest > 0 ? DrawChart(marks) : Html(), DrawChart(plot),
                time.start ? Minute(*time.start) : "", time.end ? Minute(*time.end) : "");
}

bool AnySwap(const std::vector<TimeChart>& charts, bool rollback) {
  return std::ranges::any_of(charts, [&](const TimeChart& chart) {
    return std::ranges::count(chart.swaps, rollback, &Swap::rollback) > 0;
  });
}

}  // namespace

Html DrawTimeCharts(const std::vector<TimeChart>& charts, const TimeAxis& time, Unit unit,
                    bool from_zero) {
  std::vector<double> values;
  int64_t tallest = 0;
  for (const TimeChart& chart : charts) {
    for (const auto& [column, cluster] : Gather(chart.swaps, false, time.windows))
      tallest = std::max(tallest, cluster.count);
    for (const Point& point : chart.curve) values.push_back(point.value);
    for (const Point& point : chart.reference) values.push_back(point.value);
  }
  if (from_zero || values.empty()) values.push_back(0);
  const auto [least, most] = std::ranges::minmax(values);
  // A constant gets a range too, and a share stays within 0 and 1.
  const double room = unit == Unit::kCount ? 1 : 0.001;
  const double low = std::max(0.0, std::min(least, most - room));
  const Scale y{low, std::max(most, low + room), unit, /*labelled=*/true, /*grid=*/true};
  Html figures;
  for (const TimeChart& chart : charts) figures += DrawTimeChart(chart, time, y, tallest);
  return Markup(R"(<div class="charts">{}</div>)", figures);
}

Html Legend(const std::vector<TimeChart>& charts, std::string_view curve,
            std::string_view reference) {
  Html keys;
  const auto add = [&](const Html& sample, std::string_view name) {
    keys += Markup(R"(<li><svg aria-hidden="true">{}</svg>{}</li>)", sample, name);
  };
  const auto line = [](std::string_view style) {
    return Markup(R"(<line class="{}" x2="22" y1="6" y2="6"/>)", style);
  };
  add(line("curve"), curve);
  if (!charts.front().reference.empty()) add(line("reference"), reference);
  for (const bool rollback : {false, true}) {
    if (!AnySwap(charts, rollback)) continue;
    const Html sample = charts.front().many_runs ? Markup(R"(<line class="bar" y1="-5" y2="{}"/>)",
                                                          rollback ? "3" : "-13")
                                                 : Triangle(rollback);
    add(Markup(R"svg(<g class="{}" transform="translate(15 11)">{}</g>)svg",
               rollback ? "rollback" : "commit", sample),
        rollback ? "rollback" : "promotion");
  }
  return Markup(R"(<ul class="legend">{}</ul>)", keys);
}

}  // namespace driftgate::report
