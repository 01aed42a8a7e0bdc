#include "lib/fleet/arrivals.h"

#include <algorithm>

#include "lib/history/outbox.h"
#include "lib/labels/bulk_labels.h"

namespace driftgate {
namespace {

// A sensor can claim any gap, and the sum must not overflow.
constexpr int64_t kMostMissing = int64_t{1} << 62;
// Even a quiet link closes a window in this time.
constexpr Duration kSensorIsGone = std::chrono::hours(1);

}  // namespace

absl::StatusOr<WindowClosed> AdmitWindow(internal::Window window, const Controller& controller,
                                         SensorMonitors& monitors, const WindowTable& windows,
                                         SensorTable& sensors, Time now) {
  if (const v1::FeatureSchema* schema = controller.schema();
      schema != nullptr && !RequireSameFeatures(window.schema(), *schema).ok()) {
    return InvalidArgument(
        "its features, {}, are not the coordinator's, {}; restart the sensor so that it takes "
        "those",
        DescribeSchema(window.schema()), DescribeSchema(*schema));
  }
  if (controller.incumbent()) window.clear_schema();
  ASSIGN_OR_RETURN(const int64_t missing,
                   sensors.NoteArrival(window.run(), Stream::kWindows, window.first_flow(),
                                       window.first_flow() + window.flows() - 1));
  ASSIGN_OR_RETURN(internal::SensorRecord record, sensors.Find(window.sensor()));
  SensorDrift drift = monitors.Judge(window, controller, record, windows, sensors, now);
  v1::SensorTotals& received = *record.mutable_received();
  received.set_windows(received.windows() + 1);
  received.set_flows(received.flows() + window.flows());
  received.set_missing_flows(std::min(received.missing_flows() + missing, kMostMissing));
  received.clear_refusal();
  sensors.Put(record, now);
  drift.sensors = sensors.CountSince(now - kSensorIsGone);
  return WindowClosed{std::make_shared<const internal::Window>(std::move(window)),
                      std::move(drift)};
}

absl::Status AdmitFindings(internal::Findings& findings, const std::string& sensor,
                           const v1::FeatureSchema* schema, LabelTables& tables,
                           SensorTable& sensors, Time now) {
  RETURN_IF_ERROR(
      sensors.NoteArrival(findings.run(), Stream::kFindings, findings.number(), findings.number())
          .status());
  // An alert's flow can be labelled, and then trained on.
  const auto fits = [&](const v1::Alert& alert) {
    return schema != nullptr && alert.flow().numbers_size() == schema->numbers_size() &&
           alert.flow().texts_size() == schema->texts_size();
  };
  if (!std::ranges::all_of(findings.alerts(), fits))
    return InvalidArgument("an alert's flow has other features than the coordinator's");
  // A finding stands without its flow's features, and may come before the first window.
  for (internal::Report& report : *findings.mutable_reports()) {
    if (!fits(report.example())) report.mutable_example()->mutable_verdict()->clear_flow_id();
  }
  ASSIGN_OR_RETURN(internal::SensorRecord record, sensors.Find(sensor));
  record.mutable_received()->set_alerts(record.received().alerts() + findings.alerts_size());
  sensors.Put(record, now);
  HistoryOutbox(tables.db).Add(findings.history(), findings.run(), findings.number());
  if (findings.hits().empty()) return absl::OkStatus();
  v1::SubmitSignatureHitsRequest hits;
  *hits.mutable_hits() = findings.hits();
  return JoinSignatureHits(hits, tables, now).status();
}

}  // namespace driftgate
