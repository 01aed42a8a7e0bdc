// The formats that flows are read from. Adding one is a new file and a line in kFormats.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "lib/ingest/lines.h"
#include "lib/ingest/read_context.h"

namespace driftgate {

// Reads a whole file, in the format that the options name or else the one that its content shows.
// `file` words the warnings. `stream` and `context` must outlive the source.
absl::StatusOr<std::unique_ptr<FlowSource>> OpenSource(ByteStream& stream, const std::string& file,
                                                       ReadContext& context);

// The same for a file that is given line by line and begins with `head`.
absl::StatusOr<std::unique_ptr<LineParser>> OpenLineParser(std::string_view head,
                                                           const std::string& file,
                                                           ReadContext& context);

}  // namespace driftgate
