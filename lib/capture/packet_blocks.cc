#include "lib/capture/packet_blocks.h"

#include <algorithm>

namespace driftgate {

PacketBlocks::PacketBlocks(PacketReader reader, PacketInspector& inspector, bool read_ahead)
    : reader_(std::move(reader)), inspector_(inspector), blocks_(read_ahead ? 8 : 1) {
  // A lone block stays in the first-level cache; one for another thread must be worth a wake-up.
  for (Block& block : blocks_) block.packets.resize(read_ahead ? 2048 : 64);
  if (read_ahead) thread_ = std::jthread([this](const std::stop_token& stop) { FillAhead(stop); });
}

PacketBlock PacketBlocks::Next(ReadReport& report) {
  if (!thread_.joinable()) Fill(blocks_.front());
  Block& block = thread_.joinable() ? AwaitFilled() : blocks_.front();
  report.skipped.TakeAll(block.report.skipped);
  report.adjusted.TakeAll(block.report.adjusted);
  for (std::string& warning : std::exchange(block.report.warnings, {})) {
    // Each block, and each file of a ring, may have the same thing to say.
    if (std::ranges::count(report.warnings, warning) == 0)
      report.warnings.push_back(std::move(warning));
  }
  ended_ = block.is_last;
  return {std::span(block.packets).first(block.size), block.names};
}

void PacketBlocks::Fill(Block& block) {
  block.size = 0;
  block.names.clear();
  for (size_t frames = block.packets.size(); frames > 0 && !block.is_last; --frames) {
    Packet& packet = block.packets[block.size];
    const PacketReader::Result result = inspector_.Next(reader_, packet, block.report);
    block.is_last = result == PacketReader::Result::kNothing;
    if (result != PacketReader::Result::kPacket) continue;
    while (std::optional<NameSighting> name = inspector_.names().Take())
      block.names.push_back({block.size, *std::move(name)});
    packet.datagram = packet.payload = {};
    ++block.size;
  }
}

void PacketBlocks::FillAhead(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return filled_ + 1 < taken_ + blocks_.size(); })) {
    Block& block = blocks_[filled_ % blocks_.size()];
    lock.unlock();
    Fill(block);
    lock.lock();
    ++filled_;
    changed_.notify_one();
    if (block.is_last) return;
  }
}

PacketBlocks::Block& PacketBlocks::AwaitFilled() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return taken_ < filled_; });
  changed_.notify_one();
  return blocks_[taken_++ % blocks_.size()];
}

}  // namespace driftgate
