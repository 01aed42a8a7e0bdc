#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "lib/base/read_ahead.h"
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
  // `lanes`, unless null, read and decode while the caller meters. The caller must leave
  // `inspector` alone until ended().
  PacketBlocks(PacketReader reader, PacketInspector& inspector, Lanes* lanes);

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

  Block& Fill(Block& block, size_t frames);

  PacketReader reader_;
  PacketInspector& inspector_;
  bool ended_ = false;
  Block lone_block_;
  // Last, as it uses the rest.
  std::optional<ReadAhead<Block>> ahead_;
};

}  // namespace driftgate
