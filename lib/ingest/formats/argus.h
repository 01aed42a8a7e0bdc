// Argus records as `ra -n -c ,` prints them, which the CTU data sets call binetflow.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "lib/ingest/tables/table.h"

namespace driftgate {

bool LooksLikeArgus(std::string_view head);

// Records without packets and bytes for each direction are read as any other table, unless the
// counter features or sightings were asked for. A total of packets is then split between the sides.
absl::StatusOr<std::unique_ptr<TableReader>> OpenArgus(std::string_view head,
                                                       const std::string& file,
                                                       ReadContext& context);

}  // namespace driftgate
