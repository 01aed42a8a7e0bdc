#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "lib/flow/live_source.h"
#include "lib/ingest/input_options.h"

namespace driftgate {

// Follows a file, or the files in and below a folder, in any of the text formats, compressed or
// not. It gives what Inputs gives of the same files, in the same order. A path that does not exist
// yet is waited for, and a line waits for its newline. A log that is rotated is finished in the
// file that it was renamed, copied or compressed to, and no line of it is read twice.
//
// Every file must give `schema`; host features are left to a HostContext. `checkpoint` is what an
// earlier source's Checkpoint() gave for this path, or empty to read from the start. It covers just
// the flows and sightings that had been polled, and takes no reading of files to make. A file that
// cannot be read is tried again whenever it changes, and its error is returned by one Poll, or is a
// warning if the file is one of a folder. `report` must outlive the source.
absl::StatusOr<std::unique_ptr<LiveSource>> Follow(const std::string& path,
                                                   const InputOptions& options,
                                                   const v1::FeatureSchema& schema,
                                                   std::string_view checkpoint, ReadReport& report);

// The checkpoint of a path that is followed from `now` on. It differs from none in that a log which
// is rotated before its first line has been read is found, however much later Follow is called.
std::string FirstFollowCheckpoint(const std::string& path, Time now);

}  // namespace driftgate
