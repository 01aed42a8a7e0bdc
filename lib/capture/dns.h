#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lib/capture/bytes.h"
#include "lib/flow/address.h"

namespace driftgate {

inline constexpr uint16_t kDnsPort = 53;

// A standard query with one question, or its response (RFC 1035).
struct DnsMessage {
  uint16_t id = 0;
  bool is_response = false;
  bool no_such_name = false;
  // As it was sent, with dots between the labels.
  std::string name;
  uint16_t query_type = 0;
  // Of the A and AAAA answers, whatever aliases lead to them. At most kMaxNamedAddresses.
  std::vector<IpAddress> addresses;
};

// Nothing for other bytes. A message that is cut short gives the answers before the cut.
std::optional<DnsMessage> ParseDns(Bytes bytes);

}  // namespace driftgate
