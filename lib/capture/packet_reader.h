#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "lib/capture/decode.h"
#include "lib/capture/frame_reader.h"
#include "lib/flow/source.h"

namespace driftgate {

// Decodes frames, and accounts for those that hold no packet. Not thread-safe.
class PacketReader {
 public:
  explicit PacketReader(std::shared_ptr<FrameReader> frames) : frames_(std::move(frames)) {}
  // pcap or pcapng.
  static absl::StatusOr<PacketReader> OpenFile(ReadBytes read);

  enum class Result : uint8_t {
    kPacket,
    // The frame belongs to no flow.
    kSkipped,
    // A file has ended, an interface's queue is empty, or status() is an error.
    kNothing,
  };
  // Never waits for an interface. The packet's bytes last until the next call.
  Result Next(Packet& packet, ReadReport& report);
  // The time of the frame that Next will read, if there is one.
  std::optional<Time> PeekTime();
  // After an error nothing more is read.
  const absl::Status& status() const { return status_; }

 private:
  bool HoldFrame();
  void NameEtherType(uint16_t type, ReadReport& report);

  std::shared_ptr<FrameReader> frames_;
  RawFrame frame_;
  bool holds_frame_ = false;
  int64_t count_ = 0;
  std::vector<uint16_t> named_ether_types_;
  absl::Status status_;
};

}  // namespace driftgate
