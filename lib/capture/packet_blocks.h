#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include "lib/capture/inspector.h"

namespace driftgate {

struct FoundName {
  // It comes before this packet of its block, which may be the one after the last.
  size_t before_packet;
  NameSighting name;
};

struct PacketBlock {
  std::span<const Packet> packets;
  std::span<FoundName> names;
};

// The packets of a file, a block at a time and without their bytes. For one caller.
class PacketBlocks {
 public:
  // With `read_ahead`, a thread of its own reads and decodes while the caller meters. The
  // caller must leave `inspector` alone until ended().
  PacketBlocks(PacketReader reader, PacketInspector& inspector, bool read_ahead);

  // The next block, which lasts until the next call and may be empty. Adds to `report` what was
  // skipped among its packets. There must be one: see ended().
  PacketBlock Next(ReadReport& report);
  // Whether the last block has been handed over, and then why it is the last.
  bool ended() const { return ended_; }
  const absl::Status& status() const { return reader_.status(); }

 private:
  struct Block {
    std::vector<Packet> packets;
    size_t size = 0;
    std::vector<FoundName> names;
    ReadReport report;
    bool is_last = false;
  };

  void Fill(Block& block);
  void FillAhead(const std::stop_token& stop);
  Block& AwaitFilled();

  PacketReader reader_;
  PacketInspector& inspector_;
  // A ring.
  std::vector<Block> blocks_;
  bool ended_ = false;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  size_t filled_ = 0;
  // The caller may still be using the last one taken.
  size_t taken_ = 0;
  std::jthread thread_;
};

}  // namespace driftgate
