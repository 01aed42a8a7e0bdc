#include "lib/ingest/formats/netflow/sflow.h"

#include <algorithm>

#include "lib/capture/decode.h"
#include "lib/flow/record.h"

namespace driftgate {
namespace {

constexpr std::string_view kNoPacket = "record_without_tuple";

// XDR's variable-length bytes: a length, the bytes, and padding to a multiple of four.
Bytes TakeOpaque(ByteCursor& in) {
  const Bytes bytes = in.Take(in.Take32());
  in.Take(std::min(-bytes.size() % 4, in.rest().size()));
  return bytes;
}

std::string_view ReadSampledHeader(ByteCursor in, Packet& packet) {
  constexpr uint32_t kEthernet = 1;
  constexpr uint32_t kIpv4 = 11;
  constexpr uint32_t kIpv6 = 12;
  const uint32_t protocol = in.Take32();
  const uint32_t frame_bytes = in.Take32();
  const uint32_t stripped = std::min(frame_bytes, in.Take32());
  const Bytes header = TakeOpaque(in);
  if (protocol != kEthernet && protocol != kIpv4 && protocol != kIpv6) return "unknown_link_type";
  const std::string_view skip = DecodeFrame(protocol == kEthernet ? Link::kEthernet : Link::kRawIp,
                                            header, frame_bytes - stripped, packet);
  // The first fragment, which has the ports, is unlikely to have been sampled too.
  if (skip.empty() && packet.fragment && !packet.fragment->is_first)
    return "fragment_without_first";
  return skip;
}

// What an agent sends that cannot copy a packet's bytes. It does not give ICMP's type.
std::string_view ReadSampledIp(ByteCursor in, size_t address_bytes, Packet& packet) {
  packet.ip_bytes = in.Take32();
  packet.proto = in.Take32();
  packet.from.address = IpAddress(in.Take(address_bytes));
  packet.to.address = IpAddress(in.Take(address_bytes));
  packet.from.port = in.Take32();
  packet.to.port = in.Take32();
  const uint8_t flags = in.Take32();
  packet.tcp_flags = packet.proto == kTcp ? flags : 0;
  return in.ok() ? "" : kNoPacket;
}

// The expanded form gives the source and each interface two words for one.
SflowSample ReadFlowSample(ByteCursor in, bool is_expanded) {
  constexpr uint32_t kSampledHeader = 1;
  constexpr uint32_t kSampledIpv4 = 3;
  constexpr uint32_t kSampledIpv6 = 4;
  in.Take(is_expanded ? 12 : 8);  // The sequence number and the source.
  SflowSample sample{.rate = in.Take32(), .skip = kNoPacket};
  in.Take(is_expanded ? 24 : 16);  // The pool, the drops, and the interfaces in and out.
  for (uint32_t records = in.Take32(); records > 0 && in.ok(); --records) {
    const uint32_t format = in.Take32();
    const ByteCursor record(TakeOpaque(in));
    if (!in.ok() || (format != kSampledHeader && format != kSampledIpv4 && format != kSampledIpv6))
      continue;
    sample.packet = {};
    sample.skip = format == kSampledHeader
                      ? ReadSampledHeader(record, sample.packet)
                      : ReadSampledIp(record, format == kSampledIpv4 ? 4 : 16, sample.packet);
    // All records describe one packet, and its own bytes say the most.
    if (format == kSampledHeader && sample.skip.empty()) break;
  }
  return sample;
}

}  // namespace

bool BeginsWithSflow(Bytes bytes) {
  // The version, then whether the agent's address is unknown, IPv4 or IPv6.
  return bytes.size() >= 24 && Read32(bytes, 0) == 5 && Read32(bytes, 4) <= 2;
}

SflowDatagram ParseSflow(Bytes bytes) {
  constexpr uint32_t kFlowSample = 1;
  constexpr uint32_t kExpandedFlowSample = 3;
  ByteCursor in(bytes.subspan(4));
  const uint32_t family = in.Take32();
  SflowDatagram datagram{.agent = IpAddress(in.Take(family == 2 ? 16 : 4 * family)),
                         .sub_agent = in.Take32(),
                         .sequence = in.Take32(),
                         .uptime_ms = in.Take32()};
  for (uint32_t samples = in.Take32(); samples > 0 && in.ok(); --samples) {
    const uint32_t format = in.Take32();
    const ByteCursor sample(TakeOpaque(in));
    if (in.ok() && (format == kFlowSample || format == kExpandedFlowSample))
      datagram.samples.push_back(ReadFlowSample(sample, format == kExpandedFlowSample));
  }
  if (in.ok()) datagram.size = bytes.size() - in.rest().size();
  return datagram;
}

}  // namespace driftgate
