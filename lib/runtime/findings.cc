#include "lib/runtime/findings.h"

#include "lib/runtime/bulk_labels.h"

namespace driftgate {

absl::Status StoreFindings(internal::Findings& findings, const std::string& sensor,
                           const v1::FeatureSchema* schema, Tables& tables, Time now) {
  RETURN_IF_ERROR(
      tables.sensors
          .SignFor(findings.run(), Stream::kFindings, findings.number(), findings.number())
          .status());
  for (v1::Alert& alert : *findings.mutable_alerts()) {
    // An alert's flow can be labelled, and then trained on.
    if (schema == nullptr || alert.flow().numbers_size() != schema->numbers_size() ||
        alert.flow().texts_size() != schema->texts_size())
      return InvalidArgument("an alert's flow has other features than the coordinator's");
    tables.alerts.Add(alert, now);
  }
  ASSIGN_OR_RETURN(internal::SensorRecord record, tables.sensors.Find(sensor));
  record.mutable_received()->set_alerts(record.received().alerts() + findings.alerts_size());
  tables.sensors.Put(record, now);
  if (findings.hits().empty()) return absl::OkStatus();
  v1::SubmitSignatureHitsRequest hits;
  *hits.mutable_hits() = findings.hits();
  return JoinSignatureHits(hits, tables, now).status();
}

}  // namespace driftgate
