#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "driftgate/v1/flow.pb.h"
#include "lib/base/time.h"
#include "lib/flow/address.h"

namespace driftgate {

inline constexpr uint8_t kIcmp = 1;
inline constexpr uint8_t kTcp = 6;
inline constexpr uint8_t kUdp = 17;
inline constexpr uint8_t kIcmp6 = 58;
inline constexpr uint8_t kSctp = 132;

// What identifies a flow to people; see v1::Flow. A source gives what it has.
struct FlowRecord {
  IpAddress src_ip;
  IpAddress dest_ip;
  std::optional<uint16_t> src_port;
  std::optional<uint16_t> dest_port;
  std::optional<uint8_t> proto;
  std::optional<Time> start;
  std::optional<Time> end;
  std::optional<uint64_t> packets_fwd;
  std::optional<uint64_t> packets_bwd;
  std::optional<uint64_t> bytes_fwd;
  std::optional<uint64_t> bytes_bwd;
  v1::Outcome outcome = v1::OUTCOME_UNSPECIFIED;
  // Whether the input itself marks each end as one of the site's.
  bool src_local = false;
  bool dest_local = false;
  // Tells apart the exporters of one collector, each of which has a clock of its own.
  uint32_t exporter = 0;
  std::string source_id;
  v1::Label label = v1::LABEL_UNSPECIFIED;
  // The kind of attack, as the input names it. It is never stored or sent.
  std::string family;

  // Makes it blank, and keeps the texts' memory.
  void Clear() {
    src_ip = {};
    dest_ip = {};
    src_port.reset();
    dest_port.reset();
    proto.reset();
    start.reset();
    end.reset();
    packets_fwd.reset();
    packets_bwd.reset();
    bytes_fwd.reset();
    bytes_bwd.reset();
    outcome = v1::OUTCOME_UNSPECIFIED;
    src_local = dest_local = false;
    exporter = 0;
    source_id.clear();
    label = v1::LABEL_UNSPECIFIED;
    family.clear();
  }

  // When the flow was over, as far as is known.
  std::optional<Time> event_time() const { return end ? end : start; }
};

// Whether a label says benign or attack, as opposed to nothing or unsure.
constexpr bool IsKnown(v1::Label label) {
  return label == v1::LABEL_BENIGN || label == v1::LABEL_ATTACK;
}

// The IP protocol number for a number or a common name such as "tcp".
std::optional<uint8_t> ParseProtocol(std::string_view text);
// Its common name, or else the number.
std::string ProtocolName(uint32_t number);

}  // namespace driftgate
