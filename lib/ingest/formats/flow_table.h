#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "lib/ingest/tables/table.h"

namespace driftgate {

// For a table with one flow to a row, whose own columns are the features.
absl::StatusOr<std::unique_ptr<TableReader>> OpenFlowTable(std::string_view head,
                                                           const std::string& file,
                                                           ReadContext& context);

}  // namespace driftgate
