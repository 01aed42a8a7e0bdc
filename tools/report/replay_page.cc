#include "tools/report/replay_page.h"

#include <algorithm>

#include <fmt/format.h>

#include "lib/base/enum_name.h"
#include "tools/report/figures.h"
#include "tools/report/page.h"
#include "tools/report/rates.h"

namespace driftgate::report {
namespace {

// Of each policy.
constexpr size_t kProposalsShown = 50;

bool AppliesToReplay(std::string_view key) {
  return IsAmong(key, {"monitor", "learner", "seed", "window", "drift", "training", "gate", "veto",
                       "labels", "retention", "features", "csv", "logs", "meter"});
}

TimeAxis TimeAxisOf(const Replays& replays) {
  const ReplayResult& first = replays.results.front();
  return {first.windows, first.start, first.trace.points().back().time};
}

// Nothing if the labels cannot give the measure.
Html RateSection(const Replays& replays, const Measure& measure, std::string_view flows) {
  const std::optional<double> never = measure.of(replays.never.trace.points().back());
  if (!never) return {};
  const Curve reference = Steps(replays.never.trace, measure);
  std::vector<TimeChart> charts;
  for (size_t i = 0; i < replays.results.size(); ++i) {
    const ReplayResult& result = replays.results[i];
    charts.push_back({.title = replays.policies[i],
                      .detail = fmt::format("{} overall, against {}",
                                            Percentage(measure.of(result.trace.points().back())),
                                            Percentage(never)),
                      .curve = Steps(result.trace, measure),
                      .reference = reference,
                      .swaps = result.swaps});
  }
  const bool from_zero = &measure == &kFalsePositiveRate || &measure == &kAlertRate;
  return Section(
      fmt::format("{} over time", measure.name),
      fmt::format("Each step spans enough windows to hold {} {}, if the input has them. The "
                  "overall figure counts flows, not steps.",
                  kLeastSupport, flows),
      Markup("{}{}", Legend(charts, "the policy", "never adapting"),
             DrawTimeCharts(charts, TimeAxisOf(replays), Unit::kShare, from_zero)));
}

Html SpendingSection(const Replays& replays) {
  if (std::ranges::max_element(replays.results, {}, &ReplayResult::labels)->labels == 0)
    return Section("Labels spent", "", Paragraph("None."));
  std::vector<TimeChart> charts;
  for (size_t i = 0; i < replays.results.size(); ++i) {
    const ReplayResult& result = replays.results[i];
    TimeChart chart{.title = replays.policies[i],
                    .detail = Many(result.labels, "label"),
                    .curve = {{0, 0}},
                    .swaps = result.swaps};
    if (replays.label_budget > 0) {
      chart.detail += " of a budget of " + Grouped(replays.label_budget);
      chart.reference = {{0, 0}};
    }
    for (const TracePoint& point : result.trace.points()) {
      const auto window = static_cast<double>(point.window);
      chart.curve.push_back({window, static_cast<double>(point.labels)});
      if (replays.label_budget == 0) continue;
      chart.reference.push_back({window, static_cast<double>(replays.label_budget * point.flows) /
                                             static_cast<double>(result.flows)});
    }
    charts.push_back(std::move(chart));
  }
  const Accuracy& labels = replays.never.accuracy;
  const bool all_labelled = labels.attacks + labels.benign == replays.never.flows;
  return Section(
      "Labels spent",
      fmt::format(
          "The running total of the answers that an analyst would have given.{}",
          all_labelled ? "" : " A flow without a label is answered as unsure, which counts too."),
      Markup("{}{}", Legend(charts, "spent", "released by the budget"),
             DrawTimeCharts(charts, TimeAxisOf(replays), Unit::kCount, /*from_zero=*/true)));
}

Html ProposalGrid(const ReplayResult& result) {
  if (result.proposals.empty()) return Paragraph("None was opened.");
  std::vector<Row> rows;
  for (const v1::Proposal& proposal :
       std::span(result.proposals).first(std::min(kProposalsShown, result.proposals.size()))) {
    const bool open = !proposal.has_close_time();
    rows.push_back({Grouped(proposal.id()), Grouped(proposal.open_window()),
                    open ? "–" : Grouped(proposal.close_window()),
                    proposal.state() == v1::PROPOSAL_STATE_COMMITTED ? "promoted"
                                                                     : EnumWords(proposal.state()),
                    open ? "still open when the input ended" : proposal.outcome()});
  }
  Html grid = Grid({"No.", "Opened", "Closed", "Result", "Why"}, rows, /*prose=*/true);
  if (rows.size() < result.proposals.size()) {
    grid += Paragraph(fmt::format("These are the first {} of {}; --json lists them all.",
                                  rows.size(), Grouped(std::ssize(result.proposals))));
  }
  return grid;
}

Html ProposalSection(const Replays& replays) {
  Html grids;
  for (size_t i = 0; i < replays.results.size(); ++i) {
    if (replays.results.size() > 1) grids += Markup("<h3>{}</h3>", replays.policies[i]);
    grids += ProposalGrid(replays.results[i]);
  }
  return Section("Proposals",
                 "A proposal is one attempt to replace the serving model. It is opened and closed "
                 "at the end of a window.",
                 grids);
}

}  // namespace

Html ReplayPage(const Replays& replays, const Provenance& run) {
  Html summary;
  if (!run.read_error.empty()) {
    summary +=
        Caution(Markup("<b>The input was not read to its end.</b> These figures cover only the "
                       "flows before this error: {}",
                       run.read_error));
  }
  summary += ReplaySummary(replays);
  Html body = Section("Summary", "", summary);
  if (replays.results.front().incumbent || replays.results.front().of_site) {
    body += RateSection(replays, kBalancedAccuracy, "flows of each class");
    body += RateSection(replays, kRecall, "attacks");
    body += RateSection(replays, kFalsePositiveRate, "benign flows");
    if (!replays.never.accuracy.plain()) body += RateSection(replays, kAlertRate, "flows");
  }
  body += SpendingSection(replays);
  body += ProposalSection(replays);
  body += ProvenanceSections(run, AppliesToReplay);
  return Page("driftgate replay",
              fmt::format("{} in {}", Many(replays.never.flows, "flow"),
                          Many(replays.never.windows, "window")),
              body);
}

}  // namespace driftgate::report
