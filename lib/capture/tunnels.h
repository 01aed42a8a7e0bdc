#pragma once

#include <cstdint>
#include <optional>

#include "lib/capture/packet.h"

namespace driftgate {

inline constexpr uint16_t kEtherTypeIpv4 = 0x0800;
inline constexpr uint16_t kEtherTypeIpv6 = 0x86dd;
// A whole Ethernet frame follows.
inline constexpr uint16_t kEtherTypeBridged = 0x6558;

// Where the inner packet begins in a tunnel's payload, and what it is.
struct Tunnel {
  uint32_t header_bytes;
  uint16_t ether_type;
};

// Recognises IP in IP, GRE, ERSPAN, VXLAN, Geneve, GTP-U and TZSP.
std::optional<Tunnel> FindTunnel(const Packet& outer);

}  // namespace driftgate
