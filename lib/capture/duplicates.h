#pragma once

#include <cstdint>
#include <vector>

#include "lib/capture/packet.h"

namespace driftgate {

// Recognises the copies that a mirror port makes of a packet that passes two mirrored ports. A copy
// follows within kWindow, and may differ in its link headers and in what a router changes.
//
// Senders repeat themselves too, and without an IPv4 id their packets look like copies. So those
// are taken for copies only as often as the link's other packets are copied. Not thread-safe.
class DuplicateFilter {
 public:
  static constexpr Duration kWindow = std::chrono::milliseconds(10);
  // A packet that comes back more often than this is being repeated by its sender.
  static constexpr int kMaxCopies = 3;

  bool IsCopy(const Packet& packet);

 private:
  struct Seen {
    uint64_t digest = 0;
    // The low bits of its time, in microseconds.
    uint32_t time = 0;
    uint32_t repeats = 0;
  };

  // By digest. A new packet takes the place of whichever was there.
  std::vector<Seen> seen_ = std::vector<Seen>(8192);
  // Of late: the distinct packets, and the repeats that may have been their copies.
  int originals_ = 0;
  int copies_ = 0;
};

}  // namespace driftgate
