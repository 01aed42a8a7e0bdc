// Zeek's conn.log, as TSV or JSON, with the labels that the Stratosphere Laboratory adds to it.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "lib/ingest/lines.h"
#include "lib/ingest/read_context.h"

namespace driftgate {

bool LooksLikeZeek(std::string_view head);

// The rows of Zeek's other logs are skipped, so a whole log folder can be read.
absl::StatusOr<std::unique_ptr<LineParser>> OpenZeek(std::string_view head, const std::string& file,
                                                     ReadContext& context);

}  // namespace driftgate
