// NetFlow v5, v9 and IPFIX from files. The flows have the features of counters.v1.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "lib/base/file.h"
#include "lib/flow/source.h"

namespace driftgate {

class ExportTemplates;

// Whether a file that begins with `head` holds export messages, one after another.
bool LooksLikeExports(std::string_view head);

// Reads a file of messages or, if `is_capture`, the exports in a capture's UDP packets. `templates`
// is made on first use and carries what exporters announced from one file to the next. A damaged
// file yields the flows before the damage, then an error. `report` must outlive the source.
absl::StatusOr<std::unique_ptr<FlowSource>> OpenExports(File file, bool is_capture,
                                                        const std::string& name,
                                                        std::shared_ptr<ExportTemplates>& templates,
                                                        ReadReport& report);

}  // namespace driftgate
