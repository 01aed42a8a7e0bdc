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
};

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
  v1::Outcome outcome = v1::OUTCOME_UNSPECIFIED;
};

}  // namespace driftgate
