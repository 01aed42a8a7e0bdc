// Each layer checks its own length and hands the rest on. None calls a layer above it, so no frame
// can deepen the stack.
#include "lib/capture/decode.h"

#include <netinet/in.h>

#include "lib/capture/tunnels.h"
#include "lib/flow/community_id.h"
#include "lib/flow/record.h"

namespace driftgate {
namespace {

constexpr std::string_view kDecoded;
constexpr std::string_view kTruncated = "truncated_header";
constexpr std::string_view kMalformed = "malformed_header";

// What is left of a frame: `length` bytes on the wire, of which `bytes` was captured.
struct Rest {
  Bytes bytes;
  uint32_t length;

  Rest After(size_t header) const {
    return {bytes.subspan(std::min(header, bytes.size())),
            length - static_cast<uint32_t>(std::min<size_t>(header, length))};
  }
  // Without a link's padding or trailer.
  Rest CutTo(uint32_t size) const {
    return {bytes.first(std::min<size_t>(size, bytes.size())), size};
  }
};

std::string_view DecodeTransport(Rest rest, Packet& packet) {
  const Bytes bytes = rest.bytes;
  uint32_t header = 0;
  const bool has_header = !packet.fragment || packet.fragment->is_first;
  switch (has_header ? packet.proto : uint8_t{IPPROTO_NONE}) {
    case kTcp:
      if (bytes.size() < 14) return kTruncated;
      header = (bytes[12] >> 4) * 4;
      if (header < 20) return kMalformed;
      packet.tcp_sequence = Read32(bytes, 4);
      packet.tcp_flags = bytes[13];
      [[fallthrough]];
    case kUdp:
    case kSctp:
      if (bytes.size() < 4) return kTruncated;
      if (packet.proto != kTcp) header = packet.proto == kUdp ? 8 : 12;
      packet.from.port = Read16(bytes, 0);
      packet.to.port = Read16(bytes, 2);
      break;
    case kIcmp:
    case kIcmp6:
      if (bytes.size() < 2) return kTruncated;
      header = 8;
      packet.from.port = bytes[0];
      packet.to.port = IcmpCounterpart(packet.proto, bytes[0]).value_or(bytes[1]);
      break;
    default:
      break;
  }
  const Rest payload = rest.After(header);
  packet.payload = payload.bytes;
  packet.payload_bytes = payload.length;
  return kDecoded;
}

std::string_view DecodeIpv4(Rest rest, Packet& packet) {
  const Bytes bytes = rest.bytes;
  if (bytes.size() < 20) return kTruncated;
  const uint32_t header = (bytes[0] & 0x0f) * 4;
  // Segmentation offload leaves the length at zero.
  packet.ip_bytes = Read16(bytes, 2) != 0 ? Read16(bytes, 2) : rest.length;
  if (bytes[0] >> 4 != 4 || header < 20 || packet.ip_bytes < header) return kMalformed;
  if (bytes.size() < header) return kTruncated;
  packet.proto = bytes[9];
  packet.from.address = IpAddress(bytes.subspan(12, 4));
  packet.to.address = IpAddress(bytes.subspan(16, 4));
  // The "more fragments" bit and the offset.
  if (const uint16_t place = Read16(bytes, 6) & 0x3fff; place != 0) {
    packet.fragment = {
        .datagram = {packet.from.address, packet.to.address, Read16(bytes, 4), packet.proto},
        .is_first = (place & 0x1fff) == 0,
        .is_last = (place & 0x2000) == 0,
        .offset = static_cast<uint16_t>(place << 3)};
  }
  rest = rest.CutTo(packet.ip_bytes);
  packet.datagram = rest.bytes;
  return DecodeTransport(rest.After(header), packet);
}

bool IsExtensionHeader(uint8_t type) {
  return type == IPPROTO_HOPOPTS || type == IPPROTO_ROUTING || type == IPPROTO_FRAGMENT ||
         type == IPPROTO_DSTOPTS || type == IPPROTO_AH;
}

std::string_view DecodeIpv6(Rest rest, Packet& packet) {
  const Bytes bytes = rest.bytes;
  if (bytes.size() < 40) return kTruncated;
  if (bytes[0] >> 4 != 6) return kMalformed;
  uint8_t next = bytes[6];
  const bool offloaded = Read16(bytes, 4) == 0 && next != IPPROTO_NONE;
  packet.ip_bytes = offloaded ? rest.length : 40 + Read16(bytes, 4);
  packet.from.address = IpAddress(bytes.subspan(8, 16));
  packet.to.address = IpAddress(bytes.subspan(24, 16));
  uint32_t at = 40;
  while (IsExtensionHeader(next) && (!packet.fragment || packet.fragment->is_first)) {
    if (bytes.size() < at + 8) return kTruncated;
    // The offset and the "more fragments" bit.
    if (const uint16_t place = Read16(bytes, at + 2) & 0xfff9;
        next == IPPROTO_FRAGMENT && place != 0) {
      packet.fragment = {
          .datagram = {packet.from.address, packet.to.address, Read32(bytes, at + 4)},
          .is_first = place >> 3 == 0,
          .is_last = (place & 1) == 0,
          .offset = static_cast<uint16_t>(place & 0xfff8)};
    }
    const uint32_t size = next == IPPROTO_FRAGMENT ? 8
                          : next == IPPROTO_AH     ? (bytes[at + 1] + 2) * 4
                                                   : (bytes[at + 1] + 1) * 8;
    next = bytes[at];
    at += size;
  }
  if (packet.ip_bytes < at) return kMalformed;
  if (bytes.size() < at) return kTruncated;
  packet.proto = next;
  rest = rest.CutTo(packet.ip_bytes);
  packet.datagram = rest.bytes;
  return DecodeTransport(rest.After(at), packet);
}

// For a layer that does not say what it carries.
uint16_t EtherTypeByVersion(Bytes bytes) {
  const int version = bytes.empty() ? 4 : bytes[0] >> 4;
  return version == 4 ? kEtherTypeIpv4 : version == 6 ? kEtherTypeIpv6 : 0;
}

// A pseudowire's control word begins with a zero where IP has its version (RFC 4385).
uint16_t SkipMplsLabels(Rest& rest) {
  for (bool bottom = false; !bottom && rest.bytes.size() >= 4; rest = rest.After(4)) {
    bottom = (rest.bytes[2] & 1) != 0;
  }
  if (rest.bytes.empty() || rest.bytes[0] >> 4 != 0) return EtherTypeByVersion(rest.bytes);
  rest = rest.After(4);
  return kEtherTypeBridged;
}

uint16_t EtherTypeOfPpp(uint16_t protocol) {
  return protocol == 0x0021 ? kEtherTypeIpv4 : protocol == 0x0057 ? kEtherTypeIpv6 : 0;
}

// 802.2 LLC and SNAP, before an ethertype (RFC 1042).
constexpr std::string_view kSnapHeader("\xaa\xaa\x03\0\0\0", 6);

// Strips the headers between the link and IP.
std::string_view DecodeEtherType(uint16_t type, Rest rest, Packet& packet) {
  while (true) {
    uint32_t header = 0;
    packet.ether_type = type;
    switch (type) {
      case kEtherTypeIpv4:
        return DecodeIpv4(rest, packet);
      case kEtherTypeIpv6:
        return DecodeIpv6(rest, packet);
      case 0x8847:
      case 0x8848:
        type = SkipMplsLabels(rest);
        continue;
      case kEtherTypeBridged:
        header = 14;
        break;
      case 0x8100:  // 802.1Q
      case 0x88a8:  // 802.1ad
      case 0x9100:  // Stacked tags before 802.1ad
        header = 4;
        break;
      case 0x8926:  // Cisco's VN-Tag
        header = 6;
        break;
      case 0x8864:  // A PPPoE session
      case 0x8909:  // Cisco's metadata, with a TrustSec group
      case 0x893f:  // 802.1BR
      case 0x8988:  // Cisco's time stamp, ttag
        header = 8;
        break;
      case 0x8903:  // Cisco's FabricPath, then Ethernet
        header = 2 + 14;
        break;
      case 0x88e7:  // 802.1ah, then Ethernet
        header = 4 + 14;
        break;
      default:
        if (type == 0 || type > kMaxEthernetLength || !TextOf(rest.bytes).starts_with(kSnapHeader))
          return kNotIp;
        header = 8;
    }
    // Each of these ends with the type of what follows.
    if (rest.bytes.size() < header) return kTruncated;
    const uint16_t next = Read16(rest.bytes, header - 2);
    type = type == 0x8864 ? EtherTypeOfPpp(next) : next;
    rest = rest.After(header);
  }
}

// The address family is in the byte order, and has the numbering, of the system that captured.
uint16_t EtherTypeOfLoopback(Bytes header) {
  switch (header[0] | header[3]) {
    case 2:
      return kEtherTypeIpv4;
    case 10:  // Linux
    case 24:  // NetBSD and OpenBSD
    case 28:  // FreeBSD
    case 30:  // macOS
      return kEtherTypeIpv6;
    default:
      return 0;
  }
}

// Netfilter's attributes follow a header of 4 bytes. Each begins with its length and type, in the
// byte order of the system that captured, which shows because no type is over 255.
std::string_view DecodeNflog(Rest rest, Packet& packet) {
  constexpr uint8_t kPacketAttribute = 9;
  for (rest = rest.After(4); rest.bytes.size() >= 4;) {
    const Bytes bytes = rest.bytes;
    const bool big_endian = bytes[2] == 0 || (bytes[2] & 0xc0) != 0;
    const uint32_t length = big_endian ? Read16(bytes, 0) : bytes[1] << 8 | bytes[0];
    if (length < 4) return kMalformed;
    if (bytes[big_endian ? 3 : 2] == kPacketAttribute) {
      rest = rest.CutTo(length).After(4);
      return DecodeEtherType(EtherTypeByVersion(rest.bytes), rest, packet);
    }
    rest = rest.After((length + 3) & ~3U);
  }
  return kTruncated;
}

std::string_view DecodeLink(Link link, Rest rest, Packet& packet) {
  const Bytes bytes = rest.bytes;
  switch (link) {
    case Link::kEthernet:
      return DecodeEtherType(kEtherTypeBridged, rest, packet);
    case Link::kCooked:
      if (bytes.size() < 16) return kTruncated;
      return DecodeEtherType(Read16(bytes, 14), rest.After(16), packet);
    case Link::kCooked2:
      if (bytes.size() < 20) return kTruncated;
      return DecodeEtherType(Read16(bytes, 0), rest.After(20), packet);
    case Link::kRawIp:
      return DecodeEtherType(EtherTypeByVersion(bytes), rest, packet);
    case Link::kLoopback:
      if (bytes.size() < 4) return kTruncated;
      return DecodeEtherType(EtherTypeOfLoopback(bytes), rest.After(4), packet);
    case Link::kNflog:
      return DecodeNflog(rest, packet);
  }
  return kNotIp;
}

// Leaves the packet alone unless it carries IP: junk sent to a tunnel's port must not go unseen.
bool OpenTunnel(Packet& packet) {
  if (packet.fragment && !packet.fragment->is_first) return false;
  const std::optional<Tunnel> tunnel = FindTunnel(packet);
  if (!tunnel) return false;
  Packet inner{.time = packet.time};
  const Rest rest = Rest{packet.payload, packet.payload_bytes}.After(tunnel->header_bytes);
  if (DecodeEtherType(tunnel->ether_type, rest, inner) != kDecoded) return false;
  if (packet.fragment && !inner.fragment) {
    inner.fragment = packet.fragment;
    inner.fragment->is_carrier = true;
  }
  packet = inner;
  return true;
}

}  // namespace

// Flattened, so that what is left of the frame stays in registers from layer to layer.
[[gnu::flatten]] std::string_view DecodeFrame(Link link, Bytes frame, uint32_t wire_bytes,
                                              Packet& packet) {
  // Every packet that is decoded gets its other fields.
  packet.from.port = packet.to.port = 0;
  packet.tcp_flags = 0;
  packet.tcp_sequence = 0;
  packet.fragment.reset();
  const Rest whole{frame, std::max<uint32_t>(wire_bytes, frame.size())};
  const std::string_view skip = DecodeLink(link, whole, packet);
  if (skip != kDecoded) return skip;
  for (int depth = 0; depth < kMaxTunnelDepth && OpenTunnel(packet);) ++depth;
  return kDecoded;
}

}  // namespace driftgate
