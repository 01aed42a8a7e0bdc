#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "lib/base/time.h"
#include "lib/capture/bytes.h"
#include "lib/flow/address.h"

namespace driftgate {

inline constexpr uint8_t kFin = 0x01;
inline constexpr uint8_t kSyn = 0x02;
inline constexpr uint8_t kRst = 0x04;
inline constexpr uint8_t kPsh = 0x08;
inline constexpr uint8_t kAck = 0x10;

template <typename H>
H HashAddress(H hash, const IpAddress& address) {
  return H::combine_contiguous(std::move(hash), address.bytes().data(), address.bytes().size());
}

struct Endpoint {
  IpAddress address;
  // For ICMP the type or its counterpart, as in v1::Flow; 0 for a protocol without ports.
  uint16_t port = 0;

  auto operator<=>(const Endpoint&) const = default;
  template <typename H>
  friend H AbslHashValue(H hash, const Endpoint& end) {
    return H::combine(HashAddress(std::move(hash), end.address), end.port);
  }
};

// A five-tuple that is the same in both directions.
struct FlowKey {
  Endpoint low;
  Endpoint high;
  uint8_t proto = 0;

  static FlowKey Of(const Endpoint& a, const Endpoint& b, uint8_t proto) {
    return a < b ? FlowKey{a, b, proto} : FlowKey{b, a, proto};
  }

  bool operator==(const FlowKey&) const = default;
  template <typename H>
  friend H AbslHashValue(H hash, const FlowKey& key) {
    hash = HashAddress(HashAddress(std::move(hash), key.low.address), key.high.address);
    return H::combine(std::move(hash),
                      uint64_t{key.low.port} << 24 | uint64_t{key.high.port} << 8 | key.proto);
  }
};

// What the fragments of one IP datagram have in common.
struct DatagramId {
  IpAddress from;
  IpAddress to;
  uint32_t number = 0;
  uint8_t proto = 0;

  bool operator==(const DatagramId&) const = default;
  template <typename H>
  friend H AbslHashValue(H hash, const DatagramId& id) {
    hash = HashAddress(HashAddress(std::move(hash), id.from), id.to);
    return H::combine(std::move(hash), id.number, id.proto);
  }
};

struct Fragment {
  DatagramId datagram;
  // Only the first holds the ports.
  bool is_first = false;
  // The datagram is a tunnel's, and the rest of the Packet describes what it carries.
  bool is_carrier = false;
  bool is_last = false;
  // In bytes, from the start of the transport header.
  uint16_t offset = 0;
};

// Whether fragments with one DatagramId and these times belong together, as numbers are used again.
// This is how long Linux waits to reassemble IPv4.
inline bool OfOneDatagram(Time a, Time b) {
  return std::chrono::abs(a - b) <= std::chrono::seconds(30);
}

// What the meter needs of one packet.
struct Packet {
  Time time;
  Endpoint from;
  Endpoint to;
  uint8_t proto = 0;
  uint8_t tcp_flags = 0;
  uint32_t tcp_sequence = 0;
  // From the IP header, so a short snap length and Ethernet padding change neither.
  uint32_t ip_bytes = 0;
  uint32_t payload_bytes = 0;
  // What the link said that it carries. Set even for a frame that is skipped as kNotIp.
  uint16_t ether_type = 0;
  // What was captured of the IP packet, and of its payload. They point into the frame.
  Bytes datagram;
  Bytes payload;
  std::optional<Fragment> fragment;
};

}  // namespace driftgate
