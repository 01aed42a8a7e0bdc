#include "lib/activity/connection.h"

#include <algorithm>
#include <utility>

#include "lib/activity/ports.h"
#include "lib/flow/feature_sets.h"

namespace driftgate {
namespace {

// So that no sum of counters overflows, whatever an input claims.
int64_t Capped(std::optional<uint64_t> counter) {
  return static_cast<int64_t>(std::min(counter.value_or(0), uint64_t{1} << 40));
}

bool IsOneHost(const IpAddress& address) {
  const uint8_t first = address.bytes()[0];
  if (address.words() == IpAddress().words()) return false;
  return address.bytes().size() == 4 ? first < 224 : first != 0xff;
}

// Subnets are not known, so this goes by the last byte of a datagram that nobody answered.
bool IsSubnetBroadcast(const Connection& flow) {
  return flow.proto == kUdp && flow.packets_down == 0 && flow.server.bytes().size() == 4 &&
         flow.server.bytes()[3] == 255;
}

bool IsEchoRequest(const FlowRecord& flow) {
  return !flow.src_port || flow.src_port == (flow.proto == kIcmp ? 8 : 128);
}

// Whether the source's port is plainly the service of the two.
bool ComesFromServer(const Connection& flow) {
  if (flow.port < 1024 || flow.client_port == 0 || IsEverydayPort(flow.port)) return false;
  if (flow.client_port < 1024 || IsWebPort(flow.client_port)) return true;
  return IsEphemeralPort(flow.port) && !IsEphemeralPort(flow.client_port) &&
         (flow.midstream || IsEverydayPort(flow.client_port));
}

bool HasFailed(const FlowRecord& record, const Connection& flow) {
  if (record.outcome != v1::OUTCOME_UNSPECIFIED)
    return record.outcome == v1::OUTCOME_UNANSWERED || record.outcome == v1::OUTCOME_REFUSED;
  if (!record.packets_bwd) return record.bytes_bwd == 0U && flow.bytes_up > 0;
  // A reset has no options, where a SYN-ACK nearly always has some.
  const int64_t reset_bytes = flow.client.bytes().size() == 4 ? 40 : 60;
  return flow.packets_down == 0 ||
         (flow.proto == kTcp && flow.packets_up <= 3 && record.bytes_bwd &&
          flow.bytes_down <= reset_bytes * flow.packets_down);
}

void Reverse(Connection& flow) {
  std::swap(flow.client, flow.server);
  std::swap(flow.client_port, flow.port);
  std::swap(flow.packets_up, flow.packets_down);
  std::swap(flow.bytes_up, flow.bytes_down);
}

}  // namespace

std::optional<Connection> Connection::Of(const FlowRecord& record, const HomeNetworks& home) {
  if (!HasAddressesAndTime(record) || !IsOneHost(record.src_ip) || !IsOneHost(record.dest_ip))
    return std::nullopt;
  if (IsIcmp(record) && !IsEchoRequest(record)) return std::nullopt;
  const bool has_ports = HasPorts(record) || !record.proto;
  const Time start = record.start.value_or(*record.event_time());
  Connection flow{.client = record.src_ip,
                  .server = record.dest_ip,
                  .client_port = has_ports ? record.src_port.value_or(0) : uint16_t{0},
                  .port = has_ports ? record.dest_port.value_or(0) : uint16_t{0},
                  .proto = record.proto.value_or(kTcp),
                  .midstream = record.outcome == v1::OUTCOME_MIDSTREAM,
                  .start = start,
                  .end = std::max(start, *record.event_time()),
                  .packets_up = Capped(record.packets_fwd),
                  .packets_down = Capped(record.packets_bwd),
                  .bytes_up = Capped(record.bytes_fwd),
                  .bytes_down = Capped(record.bytes_bwd)};
  bool client_home = home.Contains(flow.client, record.src_local);
  bool server_home = home.Contains(flow.server, record.dest_local);
  if (server_home && IsSubnetBroadcast(flow)) return std::nullopt;

  const bool failed = HasFailed(record, flow);
  // A client that is seen to open a TCP connection is the client, whatever its port.
  const bool opened =
      flow.proto == kTcp && record.outcome != v1::OUTCOME_UNSPECIFIED && !flow.midstream;
  const bool from_server = !opened && ComesFromServer(flow);
  const bool lone = flow.midstream && record.packets_bwd &&
                    (flow.packets_down == 0 || flow.packets_up + flow.packets_down <= 2);
  if (lone || (failed && from_server)) {
    flow.result = Result::kStray;
  } else if (failed) {
    flow.result = Result::kFailed;
  } else if (from_server) {
    Reverse(flow);
    std::swap(client_home, server_home);
  }
  if (client_home) {
    flow.direction = server_home ? Direction::kInternal : Direction::kOutbound;
  } else if (server_home) {
    flow.direction = Direction::kInbound;
  }
  return flow;
}

}  // namespace driftgate
