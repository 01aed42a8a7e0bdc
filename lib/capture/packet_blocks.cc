#include "lib/capture/packet_blocks.h"

namespace driftgate {
namespace {

// A lone block stays in the first-level cache; one for another thread must be worth a wake-up.
constexpr size_t kFramesOfALoneBlock = 64;
constexpr size_t kFramesAhead = 1024;
constexpr size_t kBlocksAhead = 16;

}  // namespace

PacketBlocks::PacketBlocks(PacketReader reader, PacketInspector& inspector, Lanes* lanes)
    : reader_(std::move(reader)), inspector_(inspector) {
  if (lanes == nullptr) return;
  const auto read = [this](Block& block) { return !Fill(block, kFramesAhead).is_last; };
  ahead_.emplace(*lanes, kBlocksAhead, ReadAhead<Block>::Steps{read});
}

PacketBlock PacketBlocks::Next(ReadReport& report) {
  Block& block = ahead_ ? ahead_->Next() : Fill(lone_block_, kFramesOfALoneBlock);
  report.TakeAll(block.report);
  ended_ = block.is_last;
  return {std::span(block.packets).first(block.size), block.names};
}

PacketBlocks::Block& PacketBlocks::Fill(Block& block, size_t frames) {
  block.packets.resize(frames);
  block.size = 0;
  block.names.clear();
  for (; frames > 0 && !block.is_last; --frames) {
    Packet& packet = block.packets[block.size];
    const PacketReader::Result result = inspector_.Next(reader_, packet, block.report);
    block.is_last = result == PacketReader::Result::kNothing;
    if (result != PacketReader::Result::kPacket) continue;
    while (std::optional<NameSighting> name = inspector_.names().Take())
      block.names.push_back({block.size, *std::move(name)});
    packet.datagram = packet.payload = {};
    ++block.size;
  }
  return block;
}

}  // namespace driftgate
