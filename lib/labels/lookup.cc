#include "lib/labels/lookup.h"

namespace driftgate {

FlowsById FlowsWithIds(const std::vector<std::string>& ids, const LabelTables& tables) {
  FlowsById found;
  for (const std::string& id : ids) {
    if (!id.empty()) found[id] = tables.labels.FindKept(id);
  }
  VisitFlowsWithIds(ids, tables.windows, [&](const std::string& id, const v1::ScoredFlow& flow) {
    if (!tables.labels.IsKept(flow.verdict().flow_id())) found[id].push_back(flow);
  });
  for (auto& [id, flows] : found) {
    // An alert's example flow may be in no sample, or in a window that is still open.
    if (!flows.empty()) continue;
    if (auto flow = tables.alerts.FlowOf(id)) flows.push_back(*std::move(flow));
  }
  return found;
}

absl::StatusOr<SearchPage> SearchFlows(const v1::FindFlowsRequest& request, SearchCursor cursor,
                                       size_t limit, const LabelTables& tables) {
  ASSIGN_OR_RETURN(const FlowSearch search, FlowSearch::FromProto(request));
  const std::string& id = request.id();
  SearchPage page = id.empty() ? search.InWindows(tables.windows, cursor, limit)
                               : search.Among(FlowsWithIds({id}, tables)[id], cursor, limit);
  for (v1::FlowEntry& entry : page.flows) tables.labels.Describe(entry);
  return page;
}

}  // namespace driftgate
