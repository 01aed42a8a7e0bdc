#pragma once

#include <cstdint>
#include <memory>

#include "lib/base/status.h"
#include "lib/capture/read_buffer.h"

namespace driftgate {

struct RawFrame {
  int64_t epoch_seconds = 0;
  int64_t microseconds = 0;
  // As libpcap or a file numbers it.
  int link_type = 0;
  // As much as was captured. It lasts until the next frame is read.
  Bytes bytes;
  uint32_t wire_bytes = 0;
};

// The frames of a capture file or an interface. Not thread-safe.
class FrameReader {
 public:
  virtual ~FrameReader() = default;

  // False if a file has ended, if an interface's queue is empty, or after setting `error`.
  virtual bool Next(RawFrame& frame, absl::Status& error) = 0;
};

absl::StatusOr<std::unique_ptr<FrameReader>> OpenPcap(std::unique_ptr<ReadBuffer> file);
std::unique_ptr<FrameReader> OpenPcapng(std::unique_ptr<ReadBuffer> file);

inline constexpr std::string_view kPcapngMagic = "\n\r\r\n";

}  // namespace driftgate
