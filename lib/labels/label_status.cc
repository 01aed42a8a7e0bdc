#include "lib/labels/label_status.h"

#include <algorithm>

#include "lib/labels/health.h"
#include "lib/labels/standing_queue.h"

namespace driftgate {
namespace {

// The analysts' pace is taken over a week, so that it holds a weekend, and from this many answers.
constexpr Duration kPaceSpan = std::chrono::days(7);
constexpr int64_t kFewestForPace = 8;

Stratum StratumOf(const LabelTables& tables, const Draw& draw, int64_t flows) {
  Stratum stratum{.flows = flows};
  for (const internal::EvidenceRow& row : tables.requests.Answers(draw, std::nullopt)) {
    if (IsKnown(row.label())) ++stratum.labelled;
    if (IsAttack(row)) ++stratum.attacks;
  }
  return stratum;
}

// The slower of the budget and the analysts, as far as either is known.
std::optional<double> SecondsPerLabel(const LabelTables& tables, const LabelOptions& options,
                                      Time now) {
  std::optional<double> seconds;
  if (options.per_day > 0) seconds = ToSeconds(std::chrono::days(1)) / options.per_day;
  const auto [answers, first] = tables.labels.AnswersAfter(now - kPaceSpan);
  if (answers >= kFewestForPace)
    seconds = std::max(seconds.value_or(0), ToSeconds(now - first) / static_cast<double>(answers));
  return seconds;
}

}  // namespace

void DescribeLabels(const LabelTables& tables, const Served& served, const LabelOptions& options,
                    Time now, v1::DaemonStatus& status) {
  status.set_labels(tables.labels.CountLabelled());
  status.set_open_label_requests(tables.requests.CountOpen());
  if (const auto pace = SecondsPerLabel(tables, options, now); pace && status.labels_needed() > 0)
    status.set_wait_seconds(*pace * status.labels_needed());

  if (auto health = HealthOf(tables, served)) *status.mutable_health() = *std::move(health);
}

std::optional<v1::Health> HealthOf(const LabelTables& tables, const Served& served) {
  const Stratum of_alerts = StratumOf(tables, HealthDraw(served.version, true), served.alerts);
  const Stratum of_others =
      StratumOf(tables, HealthDraw(served.version, false), served.flows - served.alerts);
  if (served.version == 0 || of_alerts.labelled + of_others.labelled == 0) return std::nullopt;
  return EstimateHealth(of_alerts, of_others);
}

void RecordHealth(LabelTables& tables, const Served& served) {
  const std::optional<v1::Health> health = HealthOf(tables, served);
  if (!health) return;
  for (v1::WindowSummary& newest : tables.windows.ListSummaries(INT64_MAX, 1)) {
    if (newest.incumbent_version() != served.version) return;
    if (health->has_precision()) newest.set_precision(health->precision().value());
    if (health->has_recall()) newest.set_recall(health->recall().value());
    tables.windows.Update(newest);
  }
}

}  // namespace driftgate
