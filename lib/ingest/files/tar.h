#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lib/ingest/byte_stream.h"

namespace driftgate {

bool LooksLikeTar(std::string_view head);

// The regular files of a tar archive that are not hidden, by name, each as "`path`/MEMBER". They
// are copied into one nameless file in TMPDIR, so that they can be read side by side. A member's
// name never reaches the file system.
absl::StatusOr<std::vector<InputFile>> UnpackTar(ByteStream& stream, const std::string& path);

}  // namespace driftgate
