#include "lib/capture/tunnels.h"

#include <netinet/in.h>

#include <bit>

#include "lib/flow/record.h"

namespace driftgate {
namespace {

constexpr uint16_t kGtpPort = 2152;
constexpr uint16_t kVxlanPort = 4789;
constexpr uint16_t kGenevePort = 6081;
// Linux chose it before the standard did, and Flannel and Cilium still use it.
constexpr uint16_t kLinuxVxlanPort = 8472;
constexpr uint16_t kTzspPort = 37008;

// RFC 2784 and 2890, and draft-foschiano-erspan-03.
std::optional<Tunnel> FindInGre(Bytes bytes) {
  constexpr uint8_t kChecksum = 0x80;
  constexpr uint8_t kRouting = 0x40;
  constexpr uint8_t kKey = 0x20;
  constexpr uint8_t kSequence = 0x10;
  if (bytes.size() < 4 || (bytes[0] & kRouting) != 0 || (bytes[1] & 0x07) != 0) return std::nullopt;
  const uint32_t size = 4 + 4 * std::popcount<uint8_t>(bytes[0] & (kChecksum | kKey | kSequence));
  switch (const uint16_t type = Read16(bytes, 2)) {
    case 0x88be:  // ERSPAN II, or without a sequence number I, which has no header.
      return Tunnel{size + ((bytes[0] & kSequence) != 0 ? 8 : 0), kEtherTypeBridged};
    case 0x22eb:  // ERSPAN III, whose last bit announces a subheader.
      if (bytes.size() < size + 12) return std::nullopt;
      return Tunnel{size + ((bytes[size + 11] & 1) != 0 ? 20 : 12), kEtherTypeBridged};
    default:
      return Tunnel{size, type};
  }
}

// RFC 7348.
std::optional<Tunnel> FindInVxlan(Bytes bytes) {
  if (bytes.size() < 8 || (bytes[0] & 0x08) == 0) return std::nullopt;
  return Tunnel{8, kEtherTypeBridged};
}

// RFC 8926.
std::optional<Tunnel> FindInGeneve(Bytes bytes) {
  if (bytes.size() < 8 || bytes[0] >> 6 != 0) return std::nullopt;
  return Tunnel{8 + 4U * bytes[0], Read16(bytes, 2)};
}

// 3GPP TS 29.281. Only a G-PDU carries a packet.
std::optional<Tunnel> FindInGtp(Bytes bytes) {
  if (bytes.size() < 12 || bytes[0] >> 4 != 3 || bytes[1] != 0xff) return std::nullopt;
  uint32_t size = (bytes[0] & 0x07) != 0 ? 12 : 8;
  // An extension begins with its length and ends with the type of the next.
  const bool extended = (bytes[0] & 0x04) != 0;
  while (extended && size < bytes.size() && bytes[size - 1] != 0) {
    if (bytes[size] == 0) return std::nullopt;
    size += 4 * bytes[size];
  }
  if (size >= bytes.size()) return std::nullopt;
  return Tunnel{size, bytes[size] >> 4 == 6 ? kEtherTypeIpv6 : kEtherTypeIpv4};
}

// The TaZmen Sniffer Protocol, in which MikroTik routers stream what they capture.
std::optional<Tunnel> FindInTzsp(Bytes bytes) {
  constexpr uint8_t kPaddingTag = 0;
  constexpr uint8_t kEndTag = 1;
  ByteCursor in(bytes);
  // Version 1, a packet that was received or sent, and Ethernet.
  if (in.Take8() != 1 || in.Take8() > 1 || in.Take16() != 1) return std::nullopt;
  for (uint8_t tag = in.Take8(); in.ok(); tag = in.Take8()) {
    if (tag == kEndTag)
      return Tunnel{static_cast<uint32_t>(bytes.size() - in.rest().size()), kEtherTypeBridged};
    if (tag != kPaddingTag) in.Take(in.Take8());
  }
  return std::nullopt;
}

}  // namespace

std::optional<Tunnel> FindTunnel(const Packet& outer) {
  switch (outer.proto) {
    case IPPROTO_IPIP:
      return Tunnel{0, kEtherTypeIpv4};
    case IPPROTO_IPV6:
      return Tunnel{0, kEtherTypeIpv6};
    case IPPROTO_GRE:
      return FindInGre(outer.payload);
    case kUdp:
      if (outer.to.port == kVxlanPort || outer.to.port == kLinuxVxlanPort)
        return FindInVxlan(outer.payload);
      if (outer.to.port == kGenevePort) return FindInGeneve(outer.payload);
      if (outer.to.port == kTzspPort) return FindInTzsp(outer.payload);
      if (outer.to.port == kGtpPort) return FindInGtp(outer.payload);
      return std::nullopt;
    default:
      return std::nullopt;
  }
}

}  // namespace driftgate
