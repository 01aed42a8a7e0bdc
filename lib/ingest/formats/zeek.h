// Zeek's logs, as TSV or JSON: flows from conn, with the labels that the Stratosphere Laboratory
// adds to it, and names from dns, ssl, quic and http.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "lib/ingest/lines.h"
#include "lib/ingest/read_context.h"

namespace driftgate {

bool LooksLikeZeek(std::string_view head);
// Whether it is the output of `zeek-cut -m`, with enough columns to be read as a log.
bool IsZeekCut(std::string_view head);

// The rows of Zeek's other logs are skipped.
absl::StatusOr<std::unique_ptr<LineParser>> OpenZeek(std::string_view head, const std::string& file,
                                                     ReadContext& context);

}  // namespace driftgate
