// Export messages for tests, written in hexadecimal.
#pragma once

#include <string>
#include <vector>

#include <absl/strings/escaping.h>

#include "lib/ingest/formats/netflow/pairing.h"

namespace driftgate {

using Hex = std::string;

// When every message is sent.
inline constexpr uint32_t kExportSecond = 1'700'000'000;
inline constexpr Time kExportTime{std::chrono::seconds(kExportSecond)};

inline Hex Set(int id, const Hex& body) {
  return fmt::format("{:04x}{:04x}{}", id, 4 + body.size() / 2, body);
}

inline Hex Field(int element, int length) { return fmt::format("{:04x}{:04x}", element, length); }

inline Hex EnterpriseField(int enterprise, int element, int length) {
  return Field(0x8000 | element, length) + fmt::format("{:08x}", enterprise);
}

// The fields of `Counts`, then `more`.
inline Hex Template(int id, const std::vector<Hex>& more = {}) {
  return fmt::format("{:04x}{:04x}", id, 8 + more.size()) + Field(8, 4) + Field(12, 4) +
         Field(7, 2) + Field(11, 2) + Field(4, 1) + Field(6, 1) + Field(2, 1) + Field(1, 3) +
         absl::StrJoin(more, "");
}

// A record of 100 bytes a packet, between hosts whose addresses end in their ports.
inline Hex Counts(int from, int to, int packets, int flags = 0, int proto = kTcp) {
  return fmt::format("0a00{0:04x}0a00{1:04x}{0:04x}{1:04x}{2:02x}{3:02x}{4:02x}{5:06x}", from, to,
                     proto, flags, packets, 100 * packets);
}

inline Hex Words(uint32_t first, uint32_t second) {
  return fmt::format("{:08x}{:08x}", first, second);
}

inline std::string Netflow9(const Hex& sets, uint32_t domain = 0, uint32_t uptime_ms = 60'000) {
  return absl::HexStringToBytes("00090001" + Words(uptime_ms, kExportSecond) + Words(0, domain) +
                                sets);
}

inline std::string Ipfix(const Hex& sets) {
  return absl::HexStringToBytes(Set(10, fmt::format("{:08x}", kExportSecond) + Words(0, 0) + sets));
}

// XDR's tagged bytes, which must be a multiple of four.
inline Hex Tagged(uint32_t format, const Hex& body) {
  return Words(format, body.size() / 2) + body;
}

// The start of a TCP packet of 100 bytes, or of a UDP packet if it has no flags.
inline Hex SampledHeader(int from, int to, int flags) {
  return Tagged(1, Words(1, 118) + Words(4, 50) + Hex(24, '2') +
                       fmt::format("0800450000640000000040{0:02x}00000a00{1:04x}0a00{2:04x}"
                                   "{1:04x}{2:04x}{3}50{4:02x}ffff0000",
                                   flags == 0 ? kUdp : kTcp, from, to, Words(0, 0), flags));
}

// Of one packet in 512. A switch's record comes before `record`.
inline Hex FlowSample(const Hex& record, bool is_expanded = false) {
  return Tagged(is_expanded ? 3 : 1, Hex(is_expanded ? 24 : 16, '0') + "00000200" +
                                         Hex(is_expanded ? 48 : 32, '0') + "00000002" +
                                         Tagged(1001, Hex(32, '0')) + record);
}

inline std::string Sflow(const std::vector<Hex>& samples) {
  return absl::HexStringToBytes(Words(5, 1) + "c0000209" + Words(0, 1) +
                                Words(60'000, samples.size()) + absl::StrJoin(samples, ""));
}

// "source>destination forward/backward" for each flow.
inline std::vector<std::string> Summaries(const FlowBatch& batch) {
  std::vector<std::string> flows;
  for (size_t row = 0; row < batch.size(); ++row) {
    const FlowRecord& r = batch.record(row);
    flows.push_back(fmt::format("{}>{} {}/{}", *r.src_port, *r.dest_port, r.packets_fwd.value_or(0),
                                r.packets_bwd.value_or(0)));
  }
  return flows;
}

}  // namespace driftgate
