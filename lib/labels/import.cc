#include "lib/labels/import.h"

#include "lib/base/random.h"
#include "lib/base/text.h"

namespace driftgate {

absl::StatusOr<v1::ImportLabelsResponse> ImportLabelledFlows(const v1::ImportLabelsRequest& request,
                                                             const v1::FeatureSchema& schema,
                                                             LabelTables& tables, Time now) {
  ASSIGN_OR_RETURN(const FeatureOrder order, MatchFeatures(request.schema(), schema));
  FlowBatch batch(schema);
  for (const v1::Flow& flow : request.flows())
    RETURN_IF_ERROR(At(fmt::format("flows[{}]", batch.size()), batch.Add(flow, order)));

  v1::ImportLabelsResponse response;
  for (size_t row = 0; row < batch.size(); ++row) {
    const v1::Label label = batch.record(row).label;
    if (!IsKnown(label)) continue;
    v1::ScoredFlow scored;
    batch.ToProto(row, *scored.mutable_flow());
    scored.mutable_flow()->clear_label();
    // Named by its content, so that importing it again only corrects its label.
    const std::string flow_id =
        fmt::format("import.{:016x}", StableHash(scored.flow().SerializeAsString()));
    scored.mutable_verdict()->set_flow_id(flow_id);
    tables.labels.KeepFlow(std::move(scored));
    tables.labels.Add(flow_id, label, {v1::LABEL_SOURCE_IMPORT, request.author(), now});
    response.set_accepted(response.accepted() + 1);
  }
  return response;
}

}  // namespace driftgate
