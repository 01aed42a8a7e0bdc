#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "lib/flow/live_source.h"
#include "lib/ingest/input_options.h"

namespace driftgate {

// Follows a file, or the files directly in a folder, in any of the text formats. A path that does
// not exist yet is waited for, a line waits for its newline, a file that is renamed or removed is
// read to its end, and one that is truncated is read again from its start.
//
// Every file must give `schema`; host features are left to a HostContext. `checkpoint` is what an
// earlier source's Checkpoint() gave for this path, or empty to read from the start. A file that
// cannot be read is tried again whenever it changes, and its error is returned by one Poll, or is a
// warning if the file is one of a folder. `report` must outlive the source.
absl::StatusOr<std::unique_ptr<LiveSource>> Follow(const std::string& path,
                                                   const InputOptions& options,
                                                   const v1::FeatureSchema& schema,
                                                   std::string_view checkpoint, ReadReport& report);

}  // namespace driftgate
