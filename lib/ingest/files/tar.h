#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lib/ingest/byte_stream.h"

namespace driftgate {

bool LooksLikeTar(std::string_view head);

// Copies the members of tar archives into one nameless file in TMPDIR, so that they can be read
// side by side. A member's name never reaches the file system.
class TarUnpacker {
 public:
  // The regular files that are not hidden, by name, each as "`path`/MEMBER". They may outlive this.
  absl::StatusOr<std::vector<InputFile>> Unpack(ByteStream& stream, const std::string& path);

 private:
  std::shared_ptr<std::FILE> copy_;
  int64_t copied_ = 0;
};

}  // namespace driftgate
