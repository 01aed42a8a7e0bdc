#pragma once

#include <string>

#include "driftgate/internal/checkpoint.pb.h"
#include "lib/base/status.h"

namespace driftgate {

// A source's place as a state directory of format 2 has it: a file with a SourceCheckpoint in a
// Zstandard frame. It counts until the store has a place for that source.
class CheckpointFile {
 public:
  // `identity` tells sources of one kind apart, and must be the same after a restart.
  CheckpointFile(const std::string& state_dir, v1::SourceKind kind, const std::string& identity);

  // "" if there is none. DataLoss if it is damaged; FailedPrecondition if a later release wrote it.
  absl::StatusOr<std::string> Load() const;
  void Remove() const;

 private:
  std::string path_;
};

}  // namespace driftgate
