#include "tools/report/study_page.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "lib/base/statistics.h"
#include "tools/report/figures.h"
#include "tools/report/interval_chart.h"
#include "tools/report/page.h"
#include "tools/report/study_summary.h"
#include "tools/report/time_chart.h"

namespace driftgate::report {
namespace {

// The difference that JudgeContrast takes to be material.
constexpr double kHalfPoint = 0.005;

bool AppliesToStudy(std::string_view key) {
  // Each arm sets these for itself.
  if (IsAmong(key, {"training.fresh_labels", "training.preprocessing", "gate.probe_size"}))
    return false;
  return IsAmong(key, {"monitor", "learner", "seed", "drift", "training", "gate", "veto", "csv"});
}

IntervalRow ContrastRow(const Contrast& contrast, size_t seeds) {
  const std::string p =
      contrast.p_holm < 0.001 ? "p < 0.001" : fmt::format("p = {:.3f}", contrast.p_holm);
  const bool safe = contrast.recall_holds && contrast.fpr_holds;
  return {.name = absl::StrReplaceAll(contrast.name, {{" - ", " − "}}),
          .mean = contrast.estimate.mean,
          .interval = seeds > 1 ? std::optional(contrast.estimate.ci95) : std::nullopt,
          .tone = contrast.verdict == "material_gain"   ? "gain"
                  : contrast.verdict == "material_cost" ? "cost"
                                                        : "neither",
          .verdict =
              absl::StrReplaceAll(std::string(contrast.verdict), {{"_sub_", ", sub-"}, {"_", " "}}),
          .detail = seeds > 1 ? fmt::format("{}; {}{}", p, safe ? "guardrails " : "",
                                            GuardrailWords(contrast))
                              : "one seed gives no interval"};
}

Html ContrastSection(const StudyReport& summary, size_t seeds) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kFamilies = {{
      {"never", "Against never adapting"},
      {"always", "Against always promoting"},
      {"size", "Against the smallest training size"},
      {"preprocessing", "Own against frozen preprocessing"},
  }};
  Html charts;
  for (const auto& [family, heading] : kFamilies) {
    std::vector<IntervalRow> rows;
    for (const Contrast& contrast : summary.contrasts) {
      if (contrast.family == family) rows.push_back(ContrastRow(contrast, seeds));
    }
    if (!rows.empty()) charts += Markup("<h3>{}</h3>{}", heading, DrawIntervals(rows, kHalfPoint));
  }
  if (charts.empty()) return charts;
  return Section(
      "Contrasts",
      "Paired differences in balanced accuracy, in points, with 95% intervals. A difference is "
      "material if it is significant and outside the shaded half point, and compatible with zero "
      "if its 90% interval is inside; p is Holm-corrected within each group. The guardrails hold "
      "if recall falls by at most 1 point and the false-positive "
      "rate rises by at most 0.5.",
      charts);
}

// The mean over the seeds, and over so many neighbouring windows as keeps the curve short.
Curve MeanCurve(const StudyResult& result, size_t arm) {
  const size_t windows = result.seeds.front().runs[arm].by_window.size();
  const size_t stride = (windows + Trace::kMaxPoints - 1) / Trace::kMaxPoints;
  Curve curve;
  for (size_t first = 0; first < windows; first += stride) {
    const size_t count = std::min(stride, windows - first);
    std::vector<double> means;
    for (const SeedResult& seed : result.seeds)
      means.push_back(Mean(std::span(seed.runs[arm].by_window).subspan(first, count)));
    curve.push_back({static_cast<double>(first) + static_cast<double>(count + 1) / 2, Mean(means)});
  }
  return curve;
}

Html CourseSection(const StudyResult& result, const StudyReport& summary,
                   const StreamOptions& stream) {
  const bool adapts = summary.arms.size() > 1;
  const Curve never = adapts ? MeanCurve(result, 0) : Curve();
  std::vector<TimeChart> charts;
  for (size_t arm = adapts ? 1 : 0; arm < summary.arms.size(); ++arm) {
    TimeChart chart{.title = summary.arms[arm].name,
                    .detail = fmt::format("{} overall, {:.1f} promotions",
                                          Percentage(summary.arms[arm].balanced_accuracy),
                                          summary.arms[arm].commits),
                    .curve = MeanCurve(result, arm),
                    .reference = never,
                    .many_runs = true};
    for (const SeedResult& seed : result.seeds)
      std::ranges::copy(seed.runs[arm].swaps, std::back_inserter(chart.swaps));
    charts.push_back(std::move(chart));
  }
  const std::string drift = stream.drift
                                ? fmt::format(
                                      "The stream moves evenly from the reference pool to the "
                                      "current one, at a pace that takes {} windows.",
                                      stream.ramp_windows)
                                : "The stream stays in the reference pool, so nothing drifts.";
  return Section("Balanced accuracy over time",
                 "Means over the seeds. " + drift +
                     " The taller a bar above a chart, the more seeds changed their model there.",
                 Markup("{}{}", Legend(charts, "the arm", "never adapting"),
                        DrawTimeCharts(charts, {.windows = stream.windows}, Unit::kShare,
                                       /*from_zero=*/false)));
}

Html CostSection(const StudyReport& summary) {
  const double most = std::ranges::max_element(summary.arms, {}, &ArmSummary::labels)->labels;
  if (most == 0) return Section("Labels spent", "", Paragraph("None."));
  std::vector<Row> rows;
  for (const ArmSummary& arm : std::span(summary.arms).subspan(1)) {
    const Chart bar{.height = 10,
                    .x = {.max = most},
                    .layers = {{"span", "--curve", {{0}, {arm.labels}}, /*size=*/8}}};
    Row& row = rows.emplace_back(Row{Markup(
        R"(<span class="name">{}</span><span class="share">{}</span>)", arm.name, DrawChart(bar))});
    for (const v1::Purpose purpose : {v1::PURPOSE_TRAINING, v1::PURPOSE_PROBE, v1::PURPOSE_HEALTH})
      row.emplace_back(Grouped(std::llrint(arm.labels_by_purpose.at(purpose))));
    row.emplace_back(Grouped(std::llrint(arm.labels)));
  }
  return Section("Labels spent",
                 "Means over the seeds, leaving out those of the first model. Training labels "
                 "build challengers, probes judge them, and health labels watch the serving model.",
                 Grid({"Arm", "Training", "Probes", "Health", "In all"}, rows));
}

}  // namespace

Html StudyPage(const StudyResult& result, const StudyReport& summary, const StreamOptions& stream,
               const Provenance& run) {
  const size_t seeds = result.seeds.size();
  Html body = Section("Summary", "", StudySummary(summary, seeds));
  body += ContrastSection(summary, seeds);
  body += CourseSection(result, summary, stream);
  body += CostSection(summary);
  body += ProvenanceSections(run, AppliesToStudy);
  return Page("driftgate study",
              fmt::format("{} over {}, each of {} of {}", Many(std::ssize(summary.arms), "arm"),
                          Many(std::ssize(result.seeds), "seed"), Many(stream.windows, "window"),
                          Many(stream.window_flows, "flow")),
              body);
}

}  // namespace driftgate::report
