// One indicator, as people write it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/flow/home_networks.h"

namespace driftgate {

// A domain, or else a network.
struct IndicatorValue {
  // Takes an address, a network, a domain or a URL, in any letter case, perhaps defanged
  // (hxxp://evil[.]example), with a port or under a wildcard.
  static std::optional<IndicatorValue> Parse(std::string_view text);

  // Why it would match everyday traffic, or null. Without `home` networks, the private ranges are
  // home.
  const char* Objection(const std::vector<Network>& home) const;

  std::string domain;
  IpAddress address;
  size_t prefix_bits = 0;
  // It is the host of a URL that has a path.
  bool of_url = false;
};

}  // namespace driftgate
