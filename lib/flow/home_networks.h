#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lib/base/status.h"
#include "lib/flow/address.h"

namespace driftgate {

// Where a flow's client and server are. In transit, neither is at home.
enum class Direction : uint8_t { kOutbound, kInbound, kInternal, kTransit };

// Whether the address is in a range that the Internet does not route, such as 10.0.0.0/8.
bool IsPrivate(const IpAddress& address);

// The address with all bits after the first `prefix_bits` set to zero.
IpAddress Truncated(const IpAddress& address, size_t prefix_bits);

// The site's own networks.
class HomeNetworks {
 public:
  // The private ranges, and whatever the input marks as local.
  HomeNetworks() = default;
  // Exactly these networks or, if there are none, the default.
  static absl::StatusOr<HomeNetworks> Parse(const std::vector<std::string>& networks);

  // `marked` says whether the input calls the address local.
  bool Contains(const IpAddress& address, bool marked) const;
  // The first address of the home network that holds `address`. Where no networks were given, that
  // of its /16 or /48.
  IpAddress NetworkOf(const IpAddress& address) const;

 private:
  std::vector<Network> networks_;
};

}  // namespace driftgate
