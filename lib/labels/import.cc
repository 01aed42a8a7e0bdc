#include "lib/labels/import.h"

#include <algorithm>
#include <optional>
#include <string>

#include "lib/base/random.h"
#include "lib/base/text.h"

namespace driftgate {
namespace {

// By what `labels export` writes of a flow. A table gives a row without an id its number.
bool IsCopyOf(const v1::Flow& kept, const v1::Flow& flow) {
  return (kept.source_id().empty() || kept.source_id() == flow.source_id()) &&
         kept.src_ip() == flow.src_ip() && kept.dest_ip() == flow.dest_ip() &&
         kept.src_port() == flow.src_port() && FromProto(kept.start()) == FromProto(flow.start()) &&
         std::ranges::equal(kept.numbers(), flow.numbers()) &&
         std::ranges::equal(kept.texts(), flow.texts());
}

// The flow id under which `flow` has a label already, as each flow of an export has.
std::optional<std::string> LabelledAs(v1::Flow flow, const LabelTable& labels) {
  AddCommunityId(flow);
  for (const std::string& id : {flow.source_id(), flow.community_id()}) {
    if (id.empty()) continue;
    for (const v1::ScoredFlow& kept : labels.FindKept(id)) {
      if (!IsCopyOf(kept.flow(), flow)) continue;
      v1::FlowEntry entry;
      *entry.mutable_verdict() = kept.verdict();
      labels.Describe(entry);
      if (IsKnown(entry.label())) return kept.verdict().flow_id();
    }
  }
  return std::nullopt;
}

}  // namespace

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
    // A new flow is named by its content. Importing a flow again only corrects its label.
    const std::string flow_id =
        LabelledAs(scored.flow(), tables.labels)
            .value_or(fmt::format("import.{:016x}", StableHash(scored.flow().SerializeAsString())));
    scored.mutable_verdict()->set_flow_id(flow_id);
    tables.labels.KeepFlow(std::move(scored));
    tables.labels.Add(flow_id, label, {v1::LABEL_SOURCE_IMPORT, request.author(), now});
    response.set_accepted(response.accepted() + 1);
  }
  return response;
}

}  // namespace driftgate
