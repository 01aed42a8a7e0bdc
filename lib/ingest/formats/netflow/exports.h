// NetFlow v5, v9, IPFIX and sFlow v5 from files. The flows have the features of counters.v1.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "lib/base/file.h"
#include "lib/flow/source.h"

namespace driftgate {

// What exporters have announced, and the records that still wait, at the end of a file.
struct ExportHistory;

// Whether a file that begins with `head` holds export messages, one after another.
bool LooksLikeExports(std::string_view head);

struct ExportFile {
  File file;
  std::string name;
  // Whether the exports are in a capture's UDP packets.
  bool is_capture = false;
  // Whether records go on waiting for their other direction, in a file that is sure to be read
  // next.
  bool more_follow = false;
};

// `history` is made on first use. A damaged file yields the flows before the damage, then an error.
// `report` must outlive the source and the history.
absl::StatusOr<std::unique_ptr<FlowSource>> OpenExports(ExportFile input,
                                                        std::shared_ptr<ExportHistory>& history,
                                                        ReadReport& report);

}  // namespace driftgate
