#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "lib/flow/home_networks.h"
#include "lib/flow/record.h"

namespace driftgate {

// Whether a flow says who talked to whom and when, which is all that behaviours need.
inline bool HasAddressesAndTime(const FlowRecord& flow) {
  return !flow.src_ip.empty() && !flow.dest_ip.empty() && flow.event_time();
}

// As v1::Activity has it.
inline const char* NameOf(Direction direction) {
  constexpr std::array kNames = {"outbound", "inbound", "internal", "transit"};
  return kNames[static_cast<size_t>(direction)];
}

// A flow as behaviours see it: from its client to its server, whichever was seen first.
struct Connection {
  enum class Result : uint8_t {
    kAnswered,
    // Unanswered or refused.
    kFailed,
    // A few packets that belong to no conversation: a late reply, backscatter, an ACK scan.
    kStray,
  };

  // Nothing for a flow that is between no two hosts: one without addresses or a time, a broadcast
  // or multicast, or ICMP other than a ping.
  static std::optional<Connection> Of(const FlowRecord& record, const HomeNetworks& home);

  bool answered() const { return result == Result::kAnswered; }
  bool failed() const { return result == Result::kFailed; }
  bool inbound() const { return direction == Direction::kInbound; }
  bool internal() const { return direction == Direction::kInternal; }
  // A flow in transit is judged as if its client were at home.
  bool outbound() const { return !inbound() && !internal(); }
  bool is_ping() const { return proto == kIcmp || proto == kIcmp6; }
  // A larger one may carry a message.
  bool is_mere_ping() const { return is_ping() && bytes_up <= 150 * packets_up; }
  // Whether the client sent more than a handshake, or nothing is known of its packets.
  bool has_data() const { return proto != kTcp || packets_up == 0 || packets_up > 2; }

  // The home host that findings are about, and the other end.
  const IpAddress& host() const { return inbound() ? server : client; }
  const IpAddress& peer() const { return inbound() ? client : server; }
  Duration duration() const { return end - start; }

  IpAddress client;
  IpAddress server;
  // 0 for a protocol without ports.
  uint16_t client_port = 0;
  uint16_t port = 0;
  uint8_t proto = 0;
  Direction direction = Direction::kTransit;
  Result result = Result::kAnswered;
  // Its opening was not seen.
  bool midstream = false;
  Time start;
  Time end;
  // Up is from the client. Counters that the input lacks are 0.
  int64_t packets_up = 0;
  int64_t packets_down = 0;
  int64_t bytes_up = 0;
  int64_t bytes_down = 0;
};

}  // namespace driftgate
