// Argus records as `ra -n -c ,` prints them, which the CTU data sets call binetflow.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "lib/ingest/tables/table.h"

namespace driftgate {

bool LooksLikeArgus(std::string_view head);

// Without packets and bytes for each direction the records cannot give the counter features, and
// are read as any other table unless those were asked for.
absl::StatusOr<std::unique_ptr<TableReader>> OpenArgus(std::string_view head,
                                                       const std::string& file,
                                                       ReadContext& context);

}  // namespace driftgate
