#pragma once

#include <functional>
#include <memory>

#include "lib/ingest/lines.h"
#include "lib/ingest/read_context.h"

namespace driftgate {

// Opens a parser for the same file each time, on any thread.
using OpenParser = std::function<absl::StatusOr<std::unique_ptr<LineParser>>(ReadContext&)>;

// ReadLines with the parser that `open` gives, and with the same result. If the context has lanes
// and the format allows it, they decompress and parse blocks of lines side by side. `stream` and
// `context` must outlive the source.
absl::StatusOr<std::unique_ptr<FlowSource>> ReadLog(ByteStream& stream, const OpenParser& open,
                                                    ReadContext& context);

}  // namespace driftgate
