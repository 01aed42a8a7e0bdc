// What a source sees beside flows: names, and the alerts of a signature-based detector.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "driftgate/v1/sighting.pb.h"
#include "lib/base/status.h"
#include "lib/flow/record.h"

namespace driftgate {

// The most addresses that one sighting gives a name.
inline constexpr size_t kMaxNamedAddresses = 32;

// A DNS lookup, or the name that a client asked a server for in TLS or HTTP. See v1::NameSighting.
struct NameSighting {
  v1::NameSource source = v1::NAME_SOURCE_DNS;
  Time time;
  IpAddress client;
  // As CleanName gives it.
  std::string name;
  // What the name stands for: a lookup's answers, or the server of a TLS or HTTP connection.
  std::vector<IpAddress> addresses;
  // Of a lookup only.
  IpAddress resolver;
  uint16_t query_type = 0;
  bool no_such_name = false;
};

// An `alert` event of a Suricata EVE log.
struct SignatureAlert {
  // The tuple of the packet that matched, which may be the flow's reversed. `start` is the time of
  // the alert, and `source_id` is that of the flow's own event.
  FlowRecord flow;
  int64_t signature_id = 0;
  // The rule's message and class, each at most kMaxTextBytes of UTF-8.
  std::string signature;
  std::string category;
  // Suricata's: 1 is the most severe, and 0 is unknown.
  int severity = 0;
};

struct Sighting {
  // It came before this row of its batch, which may be the row after the last. So the order of
  // flows and sightings does not depend on where batches end.
  size_t before_row = 0;
  std::variant<NameSighting, SignatureAlert> what;
};

// A name from traffic in lower case, without a final dot or a port, and with `?` for each byte that
// is not printable ASCII. Nothing for one that is empty, over 253 bytes long, or an IP address.
std::optional<std::string> CleanName(std::string_view text);

v1::Sighting ToProto(const Sighting& sighting);
// Checks a client's.
absl::StatusOr<Sighting> SightingFromProto(const v1::Sighting& message);

}  // namespace driftgate
