// Finding flows to label, wherever the store has them: kept for a request or a label, in a window's
// sample, or as an alert's example.
#pragma once

#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "lib/history/search.h"
#include "lib/labels/tables.h"

namespace driftgate {

using FlowsById = absl::flat_hash_map<std::string, std::vector<v1::ScoredFlow>>;

// Each of `ids` is a flow id, a source id or a Community ID.
FlowsById FlowsWithIds(const std::vector<std::string>& ids, const LabelTables& tables);

// The flows come with their labels. The request's own page fields are not read.
absl::StatusOr<SearchPage> SearchFlows(const v1::FindFlowsRequest& request, SearchCursor cursor,
                                       size_t limit, const LabelTables& tables);

}  // namespace driftgate
