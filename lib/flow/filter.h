#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lib/base/status.h"
#include "lib/flow/record.h"

namespace driftgate {

struct PortRange {
  uint16_t first;
  uint16_t last;
};

// "10.0.0.0/8" or one address, and "8000-8100" or one port, as users type them.
absl::StatusOr<Network> ParseNetwork(const std::string& text);
absl::StatusOr<PortRange> ParsePorts(const std::string& text);

// The conditions of a label rule, a suppression or a search. A flow matches if it meets every
// condition that is set, and it meets a list by any one entry. A flow that lacks a field meets no
// condition on that field.
struct FlowFilter {
  bool Matches(const FlowRecord& flow) const;

  // Sets `from` and `until` from an API message that has those two fields.
  template <typename Message>
  absl::Status ReadTimes(const Message& message) {
    return SetTimes(message.has_from() ? &message.from() : nullptr,
                    message.has_until() ? &message.until() : nullptr);
  }
  // Either may be null.
  absl::Status SetTimes(const google::protobuf::Timestamp* first,
                        const google::protobuf::Timestamp* last);

  std::vector<Network> src;
  std::vector<Network> dest;
  std::vector<PortRange> src_ports;
  std::vector<PortRange> dest_ports;
  // These two may be at either end.
  std::vector<Network> hosts;
  std::vector<PortRange> ports;
  std::optional<uint8_t> proto;
  // The flow starts at or after `from` and before `until`.
  std::optional<Time> from;
  std::optional<Time> until;
};

}  // namespace driftgate
