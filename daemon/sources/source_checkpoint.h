#pragma once

#include <string>

#include "driftgate/internal/checkpoint.pb.h"
#include "lib/base/status.h"

namespace driftgate {

// One source's checkpoint in the state directory: a SourceCheckpoint in a Zstandard frame, whose
// checksum shows damage. Not thread-safe.
class CheckpointFile {
 public:
  // `identity` tells sources of one kind apart, and must be the same after a restart.
  CheckpointFile(const std::string& state_dir, v1::SourceKind kind, const std::string& identity);

  // "" if there is none. DataLoss if it is damaged; FailedPrecondition if a later release wrote it.
  absl::StatusOr<std::string> Load();
  // Writes nothing if `state` is what the file already holds.
  absl::Status Save(const std::string& state);

 private:
  std::string path_;
  internal::SourceCheckpoint stored_;
};

}  // namespace driftgate
