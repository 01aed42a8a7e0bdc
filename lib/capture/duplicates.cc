#include "lib/capture/duplicates.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace driftgate {
namespace {

bool IsIpv4(Bytes datagram) { return datagram[0] >> 4 == 4; }

// Of the headers and the first bytes after them; a transport checksum stands for the rest. It has
// no seed, so that the same capture always gives the same flows.
uint64_t DigestOf(Bytes datagram) {
  using Mask = std::array<uint8_t, 16>;
  // Without the traffic class, the hop count and the header checksum.
  constexpr Mask kIpv4 = {255, 0, 255, 255, 255, 255, 255, 255, 0, 255, 0, 0, 255, 255, 255, 255};
  constexpr Mask kIpv6 = {240, 15,  255, 255, 255, 255, 255, 0,
                          255, 255, 255, 255, 255, 255, 255, 255};
  const auto masks = std::bit_cast<std::array<uint64_t, 2>>(IsIpv4(datagram) ? kIpv4 : kIpv6);
  const size_t size = std::min<size_t>(datagram.size(), IsIpv4(datagram) ? 56 : 72);
  uint64_t digest = 0;
  const auto mix = [&](size_t at, uint64_t mask = UINT64_MAX) {
    uint64_t word = 0;
    std::memcpy(&word, &datagram[at], sizeof word);
    digest = std::rotl((digest ^ (word & mask)) * 0x9e3779b97f4a7c15, 29);
  };
  mix(0, masks[0]);
  mix(8, masks[1]);
  for (size_t at = 16; at + 8 < size; at += 8) mix(at);
  // The last word overlaps the one before, but none of the masked bytes.
  mix(size - 8);
  return digest * 0x9e3779b97f4a7c15;
}

}  // namespace

bool DuplicateFilter::IsCopy(const Packet& packet) {
  constexpr int kOriginalsRemembered = 256;
  const uint64_t digest = DigestOf(packet.datagram);
  const auto time = static_cast<uint32_t>(packet.time.time_since_epoch().count());
  Seen& seen = seen_[digest >> 32 & (seen_.size() - 1)];
  const Duration apart(static_cast<int32_t>(time - std::exchange(seen.time, time)));
  if (std::exchange(seen.digest, digest) != digest || std::chrono::abs(apart) > kWindow) {
    seen.repeats = 0;
    if (++originals_ == kOriginalsRemembered) {
      originals_ /= 2;
      copies_ /= 2;
    }
    return false;
  }
  const bool is_few = ++seen.repeats <= kMaxCopies;
  if (is_few) ++copies_;
  if (seen.repeats == kMaxCopies + 1) copies_ = std::max(0, copies_ - kMaxCopies);
  if (is_few && IsIpv4(packet.datagram) && Read16(packet.datagram, 4) != 0) return true;
  // One, once a quarter of the packets have a copy.
  const int usual_copies = (4 * copies_ + 3 * originals_) / (4 * std::max(1, originals_));
  return seen.repeats % (usual_copies + 1) != 0;
}

}  // namespace driftgate
