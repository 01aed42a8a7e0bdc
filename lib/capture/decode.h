#pragma once

#include <cstdint>
#include <string_view>

#include "lib/capture/packet.h"

namespace driftgate {

// What a frame begins with.
enum class Link : uint8_t { kEthernet, kCooked, kCooked2, kRawIp, kLoopback, kNflog };

inline constexpr std::string_view kNotIp = "not_ip";
// In place of an Ethernet frame's type, a number up to this is its length.
inline constexpr uint16_t kMaxEthernetLength = 1500;

// A packet in more tunnels than this counts for the flow of the last tunnel that is not opened.
inline constexpr int kMaxTunnelDepth = 4;

// Fills in all of `packet` but its time from the captured part of a frame that was `wire_bytes`
// long. Returns "" or, for a frame that belongs to no flow, the reason.
std::string_view DecodeFrame(Link link, Bytes frame, uint32_t wire_bytes, Packet& packet);

}  // namespace driftgate
