#include "lib/capture/decode.h"

#include <vector>

#include <absl/strings/escaping.h>

#include "lib/base/random.h"
#include "lib/flow/record.h"
#include "tests/support/testing.h"

namespace driftgate {
namespace {

// Frames are written in hexadecimal, layer by layer.
using Hex = std::string;

Hex Ethernet(const Hex& type_and_rest) { return "020000000001020000000002" + type_and_rest; }

// From 10.0.0.1 to 10.0.0.2. `fragment` holds the flags and the offset.
Hex Ipv4(int proto, const Hex& payload, int fragment = 0) {
  return fmt::format("4500{:04x}0007{:04x}40{:02x}00000a0000010a000002{}", 20 + payload.size() / 2,
                     fragment, proto, payload);
}

Hex Ipv6(int next, const Hex& payload) {
  return fmt::format("60000000{:04x}{:02x}4020010db8{:024x}20010db8{:024x}{}", payload.size() / 2,
                     next, 1, 2, payload);
}

// From port 53.
Hex Udp(int port, const Hex& payload = "00000000") {
  return fmt::format("0035{:04x}{:04x}0000{}", port, 8 + payload.size() / 2, payload);
}

// What every wrapping below must come down to.
Hex InnerPacket() { return Ipv4(kUdp, Udp(54)); }
Hex InnerFrame() { return Ethernet("0800" + InnerPacket()); }

std::string_view DecodeHex(Link link, const Hex& hex, Packet& packet, uint32_t wire_bytes = 0) {
  const std::string text = absl::HexStringToBytes(hex);
  // Exactly as long as the frame, so that a sanitizer sees any read past it.
  const std::vector<uint8_t> frame(text.begin(), text.end());
  return DecodeFrame(link, frame, wire_bytes, packet);
}

// "protocol source>destination IP bytes/payload bytes", or the reason for a skip.
std::string Decoded(Link link, const Hex& hex, uint32_t wire_bytes = 0) {
  Packet p;
  const std::string_view skip = DecodeHex(link, hex, p, wire_bytes);
  if (!skip.empty()) return std::string(skip);
  return fmt::format("{} {}>{} {}/{}", p.proto, p.from.port, p.to.port, p.ip_bytes,
                     p.payload_bytes);
}

struct Wrapping {
  const char* name;
  Link link;
  Hex frame;
};

std::vector<Wrapping> Wrappings() {
  const Hex packet = InnerPacket();
  const Hex frame = InnerFrame();
  return {
      {"Ethernet padding", Link::kEthernet, frame + Hex(28, '0')},
      {"stacked VLAN", Link::kEthernet, Ethernet("88a8000181000002910000030800" + packet)},
      {"MPLS", Link::kEthernet, Ethernet("88470001004000011140" + packet)},
      {"pseudowire", Link::kEthernet, Ethernet("88470001114000000000" + frame)},
      {"PPPoE", Link::kEthernet, Ethernet("88641100000100220021" + packet)},
      {"VN-Tag", Link::kEthernet, Ethernet("892680050000810000140800" + packet)},
      {"ttag", Link::kEthernet, Ethernet("89880000010203040800" + packet)},
      {"TrustSec", Link::kEthernet, Ethernet("890901010001002a0800" + packet)},
      {"802.1BR", Link::kEthernet, Ethernet("893f0000000100000800" + packet)},
      {"FabricPath", Link::kEthernet, Ethernet("89030060" + frame)},
      {"802.1ah", Link::kEthernet, Ethernet("88e700000001" + frame)},
      {"SNAP", Link::kEthernet, Ethernet("0028aaaa030000000800" + packet)},
      {"NFLOG", Link::kNflog, "0200002a05000a000000000024000900" + packet},
      {"big-endian NFLOG", Link::kNflog, "0200002a0005000a0000000000240009" + packet},
      {"cooked", Link::kCooked, Hex(28, '0') + "0800" + packet},
      {"cooked v2", Link::kCooked2, "0800" + Hex(36, '0') + packet},
      {"raw", Link::kRawIp, packet},
      {"little-endian loopback", Link::kLoopback, "02000000" + packet},
      {"big-endian loopback", Link::kLoopback, "00000002" + packet},
      {"IP in IP", Link::kRawIp, Ipv4(4, packet)},
      {"IP in IPv6", Link::kRawIp, Ipv6(4, packet)},
      {"GRE", Link::kRawIp, Ipv4(47, "00000800" + packet)},
      {"GRE with every option", Link::kRawIp, Ipv4(47, "b0006558" + Hex(24, '1') + frame)},
      {"ERSPAN I", Link::kRawIp, Ipv4(47, "000088be" + frame)},
      {"ERSPAN II", Link::kRawIp, Ipv4(47, "100088be" + Hex(24, '1') + frame)},
      {"ERSPAN III", Link::kRawIp, Ipv4(47, "100022eb" + Hex(32, '2') + frame)},
      {"ERSPAN III subheader", Link::kRawIp, Ipv4(47, "100022eb" + Hex(48, '1') + frame)},
      {"VXLAN", Link::kRawIp, Ipv4(kUdp, Udp(4789, "0800000000000100" + frame))},
      {"Linux VXLAN", Link::kRawIp, Ipv4(kUdp, Udp(8472, "0800000000000100" + frame))},
      {"TZSP", Link::kRawIp, Ipv4(kUdp, Udp(37008, "01000001000a010101" + frame))},
      {"Geneve", Link::kRawIp, Ipv6(kUdp, Udp(6081, "010065580000010001020300" + frame))},
      {"GTP-U", Link::kRawIp, Ipv4(kUdp, Udp(2152, "34ff0028000000010000008501100100" + packet))},
  };
}

TEST(Decode, FindsThePacketInEveryLinkAndTunnel) {
  for (const auto& [name, link, frame] : Wrappings()) {
    EXPECT_EQ(Decoded(link, frame), "17 53>54 32/4") << name;
  }
}

TEST(Decode, OpensTunnelsOnlyToABoundedDepth) {
  Hex packet = InnerPacket();
  for (int depth = 0; depth < kMaxTunnelDepth; ++depth) packet = Ipv4(4, packet);
  EXPECT_EQ(Decoded(Link::kRawIp, packet), "17 53>54 32/4");
  EXPECT_EQ(Decoded(Link::kRawIp, Ipv4(4, packet)), "4 0>0 52/32");
}

TEST(Decode, CountsATunnelThatCarriesNoIpAsItsOwnFlow) {
  EXPECT_EQ(Decoded(Link::kRawIp, Ipv4(kUdp, Udp(4789, "0800000000000100" + Ethernet("0806")))),
            "17 53>4789 50/22");
  EXPECT_EQ(Decoded(Link::kEthernet, Ethernet("08060001")), "not_ip");
}

TEST(Decode, TakesSizesFromTheIpHeaderElseFromTheWire) {
  const Hex tcp = "03e8005000000000000000005002";
  const Hex whole = Ipv4(kTcp, tcp + Hex(212, '0'));
  const Hex snapped = whole.substr(0, 40 + tcp.size());
  EXPECT_EQ(Decoded(Link::kRawIp, snapped), "6 1000>80 140/100");
  const Hex offloaded = "45000000" + snapped.substr(8);
  EXPECT_EQ(Decoded(Link::kEthernet, Ethernet("0800" + offloaded), 70'014),
            "6 1000>80 70000/69960");
}

TEST(Decode, WalksIpv6ExtensionHeaders) {
  const Hex hop_by_hop = "3c00000000000000";
  const Hex destination = "2c01" + Hex(28, '0');
  const Hex only_fragment = "1100000000000007";
  EXPECT_EQ(Decoded(Link::kRawIp, Ipv6(0, hop_by_hop + destination + only_fragment + Udp(54))),
            "17 53>54 84/4");
}

TEST(Decode, NeverReadsPortsFromALaterFragment) {
  EXPECT_EQ(Decoded(Link::kRawIp, Ipv4(kUdp, Udp(54), 0x2000)), "17 53>54 32/4");
  EXPECT_EQ(Decoded(Link::kRawIp, Ipv4(kUdp, Udp(54), 1)), "17 0>0 32/12");
  EXPECT_EQ(Decoded(Link::kRawIp, Ipv6(44, "1100000800000007" + Udp(54))), "17 0>0 60/12");
  EXPECT_EQ(Decoded(Link::kRawIp, Ipv4(4, InnerPacket(), 1)), "4 0>0 52/32");
}

TEST(Decode, StaysInsideAnyCutOrGarbledFrame) {
  Random random(1, "frames");
  const std::vector<Wrapping> wrappings = Wrappings();
  for (int trial = 0; trial < 20'000; ++trial) {
    auto [name, link, hex] = wrappings[random.Below(wrappings.size())];
    for (int i = 0; i < 3; ++i)
      hex[random.Below(hex.size())] = "0123456789abcdef"[random.Below(16)];
    hex.resize(2 * random.Below(hex.size() / 2 + 1));
    if (Packet packet; DecodeHex(link, hex, packet, random.Below(2000)).empty()) {
      ASSERT_LT(packet.payload_bytes, packet.ip_bytes) << hex;
    }
  }
}

}  // namespace
}  // namespace driftgate
