#include "tools/report/replay_summary.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "lib/study/outcomes.h"
#include "tools/report/figures.h"
#include "tools/report/page.h"
#include "tools/report/rates.h"

namespace driftgate::report {
namespace {

// A stretch is a burst if it has this share of all flows, and so many times an even share.
constexpr double kBurstShare = 0.25;
constexpr double kBurstFactor = 4;

Html AccuracyFinding(const Replays& replays) {
  // Even the policy `never` promotes a first model, if it is given none.
  const auto adapted = [&](const ReplayResult& result) {
    return !result.swaps.empty() && replays.policies[&result - replays.results.data()] != "never";
  };
  const auto best = std::ranges::max_element(replays.results, {}, [&](const ReplayResult& result) {
    return std::pair(adapted(result), result.accuracy.balanced());
  });
  const double never = *replays.never.accuracy.balanced();
  if (best->swaps.empty()) {
    return Markup(
        "No model was promoted, so the result is that of never adapting: a balanced accuracy of "
        "<b>{}</b>.",
        Percentage(never));
  }
  const double gain = *best->accuracy.balanced() - never;
  const std::string points = fmt::format("{:.2f}", 100 * std::abs(gain));
  const Html comparison = points == "0.00"
                              ? Html("the same as never adapting")
                              : Markup("<b>{} points {}</b> the {} of never adapting", points,
                                       gain > 0 ? "above" : "below", Percentage(never));
  return Markup("{} <b>{}</b>{} reached a balanced accuracy of <b>{}</b>, {}.",
                replays.results.size() > 1 ? "The best policy that adapted," : "The policy",
                replays.policies[best - replays.results.begin()],
                replays.results.size() > 1 ? "," : "", Percentage(best->accuracy.balanced()),
                comparison);
}

Html Finding(const Replays& replays) {
  const ReplayResult& first = replays.results.front();
  const Accuracy& never = replays.never.accuracy;
  const std::string& policy = replays.policies.front();
  if (!first.incumbent && !first.of_site)
    return "The input is too short to learn a first model from, so no flow was scored.";
  if (never.balanced()) return AccuracyFinding(replays);
  if (never.recall()) {
    return Markup(
        "Every labelled flow is an attack, so only recall can be measured. The policy <b>{}</b> "
        "caught <b>{}</b> of the attacks, and never adapting {}.",
        policy, Percentage(first.accuracy.recall()), Percentage(never.recall()));
  }
  if (never.fpr()) {
    return Markup(
        "Every labelled flow is benign, so only false alerts can be measured. The policy <b>{}</b> "
        "alerted on <b>{}</b> of the benign flows, and never adapting on {}.",
        policy, Percentage(first.accuracy.fpr()), Percentage(never.fpr()));
  }
  return Markup(
      "The input has no labels, so accuracy cannot be measured and no proposal could learn from "
      "it. <b>{}</b> of the flows raised an alert.",
      Percentage(kAlertRate.of(first.trace.points().back())));
}

Html Doings(const std::string& policy, const ReplayResult& result) {
  const Outcomes outcomes(result.proposals);
  std::string text = "opened no proposal";
  if (outcomes.proposals > 0) {
    text = fmt::format("opened {}, promoted {}", Many(outcomes.proposals, "proposal"),
                       outcomes.commits > 0 ? Many(outcomes.commits, "model") : "no model");
  }
  if (outcomes.provisional > 0)
    text += fmt::format(" ({} on an estimate with no error bound)", Grouped(outcomes.provisional));
  if (outcomes.rollbacks > 0) text += ", rolled back " + Grouped(outcomes.rollbacks);
  return Markup("<b>{}</b> {} and asked for {}.", policy, text,
                result.labels > 0 ? Many(result.labels, "label") : "no labels");
}

Html LabelCensus(const ReplayResult& result) {
  const Accuracy& labels = result.accuracy;
  if (!labels.plain())
    return Markup(
        "To measure accuracy, name the label column with <code>--label-column</code>, or label the "
        "flows with <code>--label-rules</code>.");
  const int64_t unlabelled = result.flows - labels.attacks - labels.benign;
  return fmt::format(
      "The flows that were replayed hold {} and {}{}.", Many(labels.attacks, "attack"),
      Many(labels.benign, "benign flow"),
      unlabelled > 0 ? fmt::format(", and {} without a label", Grouped(unlabelled)) : "");
}

// The charts give every window the same width, so a burst can decide a figure and hardly show.
Html BurstCaution(const ReplayResult& result) {
  const std::vector<TracePoint>& points = result.trace.points();
  TracePoint from;
  for (const TracePoint& to : points) {
    const double share =
        static_cast<double>(to.flows - from.flows) / static_cast<double>(result.flows);
    if (share > std::max(kBurstShare, kBurstFactor / static_cast<double>(points.size()))) {
      return Caution(
          fmt::format("{} of the flows fall in {}. That burst weighs far more in these figures "
                      "than its width in the charts suggests.",
                      Percentage(share), WindowRange(from.window + 1, to.window)));
    }
    from = to;
  }
  return {};
}

Html ResultGrid(const Replays& replays) {
  // A rate that the labels cannot give has no column.
  std::vector<const Measure*> measures;
  Row header = {"Policy"};
  for (const Measure* measure : {&kBalancedAccuracy, &kRecall, &kFalsePositiveRate}) {
    if (!measure->of(replays.never.trace.points().back())) continue;
    measures.push_back(measure);
    header.emplace_back(measure->name);
  }
  header.insert(header.end(), {"Alerts", "Proposals", "Promotions", "Rollbacks", "Labels"});
  std::vector<Row> rows;
  const auto add = [&](const std::string& name, const ReplayResult& result) {
    Row& row = rows.emplace_back(Row{name});
    for (const Measure* measure : measures)
      row.emplace_back(Percentage(measure->of(result.trace.points().back())));
    const Outcomes outcomes(result.proposals);
    for (const int64_t count :
         {result.alerts, outcomes.proposals, outcomes.commits, outcomes.rollbacks, result.labels})
      row.emplace_back(Grouped(count));
  };
  for (size_t i = 0; i < replays.results.size(); ++i) add(replays.policies[i], replays.results[i]);
  if (std::ranges::count(replays.policies, "never") == 0) add("never", replays.never);
  return Grid(header, rows);
}

}  // namespace

Html ReplaySummary(const Replays& replays) {
  Html summary = Headline(Finding(replays));
  summary += BurstCaution(replays.never);
  summary += Paragraph(LabelCensus(replays.never));
  const std::vector<v1::Proposal>& proposals = replays.results.front().proposals;
  if (!replays.results.front().swaps.empty() &&
      proposals.front().trigger() == v1::TRIGGER_NO_MODEL) {
    summary += Paragraph(
        "The run began with no model. Its first promotion is a novelty baseline, which needs no "
        "labels, and never adapting means keeping that.");
  }
  for (size_t i = 0; i < replays.results.size(); ++i)
    summary += Paragraph(Doings(replays.policies[i], replays.results[i]));
  summary += ResultGrid(replays);
  if (replays.never.accuracy.balanced()) {
    summary +=
        Markup(R"(<p class="note">{}</p>)",
               "Recall is the share of attacks that were caught, and the false-positive rate "
               "the share of benign flows that raised an alert. Balanced accuracy weighs the two "
               "equally: guessing scores 50%. A replay is one run with one seed, so a small "
               "difference may be chance; driftgate study gives intervals.");
  }
  return summary;
}

}  // namespace driftgate::report
