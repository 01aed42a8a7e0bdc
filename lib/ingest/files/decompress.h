#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "lib/base/status.h"

namespace driftgate {

// Fills the start of a buffer and says how much: 0 at the end.
using PullBytes = std::function<absl::StatusOr<size_t>(std::span<char>)>;

// How much of a file's start IsCompressed needs.
inline constexpr size_t kMagicBytes = 6;

// Whether a file that begins so is gzip, bzip2, xz, lz4 or Zstandard.
bool IsCompressed(std::string_view magic);

// The content of a compressed stream that begins with `magic`. It fails at a wrong checksum, at an
// early end, and at anything after the end that is neither another stream nor padding.
PullBytes Decompress(std::string_view magic, PullBytes compressed);

}  // namespace driftgate
