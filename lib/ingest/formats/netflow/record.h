#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "lib/capture/packet.h"
#include "lib/flow/record.h"

namespace driftgate {

// What one side of a conversation sent.
struct Traffic {
  // Some firewalls count only bytes.
  std::optional<uint64_t> packets = 0;
  uint64_t bytes = 0;
  // Of all its packets together.
  uint8_t tcp_flags = 0;

  bool empty() const { return packets.value_or(0) == 0 && bytes == 0; }
  bool only_resets() const { return (tcp_flags & ~kAck) == kRst; }
  void Add(const Traffic& more) {
    packets = packets && more.packets ? std::optional(*packets + *more.packets) : std::nullopt;
    bytes += more.bytes;
    tcp_flags |= more.tcp_flags;
  }
};

// The values of the element firewallEvent.
enum class FirewallEvent : uint8_t { kNone, kCreated, kDeleted, kDenied, kAlert, kUpdated };

// Two exporters on one path each see the whole conversation, so they are kept apart.
using ConversationKey = std::pair<IpAddress, FlowKey>;

// One exported flow record, or two that were paired.
struct ExportRecord {
  IpAddress exporter;
  // `ends[i]` sent `sent[i]`. The first is the record's source.
  std::array<Endpoint, 2> ends;
  std::array<Traffic, 2> sent;
  uint8_t proto = 0;
  Time start;
  Time end;
  // Whether the exporter itself counted both directions.
  bool is_biflow = false;
  // The side that began the conversation, if the exporter says.
  std::optional<size_t> initiator;
  // The side whose record starts first, if the exporter timed them apart.
  std::optional<size_t> earlier;
  // Whether it was metered on the way out, if the exporter says.
  std::optional<bool> is_egress;
  // Whether its counts run from the start of the flow, rather than from the last record.
  bool counts_are_totals = false;
  // Whether an earlier part of it is known to have been given.
  bool continues = false;
  bool is_sampled = false;
  // Whether the exporter sends packets rather than flows, as with sFlow.
  bool is_one_packet = false;
  FirewallEvent event = FirewallEvent::kNone;
  // Only in a firewall's update or teardown of a whole connection.
  std::optional<uint64_t> connection_id;
  v1::Outcome outcome = v1::OUTCOME_UNSPECIFIED;

  ConversationKey key() const { return {exporter, FlowKey::Of(ends[0], ends[1], proto)}; }
};

}  // namespace driftgate
