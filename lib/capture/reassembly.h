#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "lib/capture/packet.h"
#include "lib/capture/recent_map.h"
#include "lib/flow/source.h"

namespace driftgate {

// Puts fragmented UDP datagrams together, in bounded memory. Not thread-safe.
class UdpReassembler {
 public:
  // A datagram that stays incomplete is counted in `skipped`, which must outlive this.
  explicit UdpReassembler(ReasonCounts& skipped) : skipped_(skipped) {}

  // Takes a fragment, and returns the whole datagram if that completes it. Its payload lasts until
  // the next call.
  std::optional<Packet> Add(const Packet& fragment);
  // Gives up on the datagrams that wait.
  void Flush();

 private:
  struct Pieces {
    Time time;
    std::optional<Packet> first;
    std::optional<size_t> size;
    // By their offsets in the UDP payload.
    std::map<size_t, std::vector<uint8_t>> payloads;
    size_t bytes_held = 0;
  };

  ReasonCounts& skipped_;
  RecentMap<DatagramId, Pieces> waiting_;
  std::vector<uint8_t> whole_;
};

}  // namespace driftgate
