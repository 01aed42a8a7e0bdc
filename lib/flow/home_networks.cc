#include "lib/flow/home_networks.h"

#include <algorithm>

#include "lib/base/text.h"

namespace driftgate {

bool IsPrivate(const IpAddress& address) {
  const std::span<const uint8_t> bytes = address.bytes();
  if (bytes.size() == 16) {
    // Unique local (fc00::/7) and link-local (fe80::/10).
    return (bytes[0] & 0xfe) == 0xfc || (bytes[0] == 0xfe && (bytes[1] & 0xc0) == 0x80) ||
           (bytes[0] == 0 && address.is_loopback());
  }
  if (bytes.size() != 4) return false;
  // RFC 1918, loopback, link-local, and RFC 6598's shared space.
  return bytes[0] == 10 || (bytes[0] == 172 && (bytes[1] & 0xf0) == 16) ||
         (bytes[0] == 192 && bytes[1] == 168) || bytes[0] == 127 ||
         (bytes[0] == 169 && bytes[1] == 254) || (bytes[0] == 100 && (bytes[1] & 0xc0) == 64);
}

IpAddress Truncated(const IpAddress& address, size_t prefix_bits) {
  std::array<uint8_t, 16> bytes{};
  const size_t size = address.bytes().size();
  for (size_t i = 0; i < size && 8 * i < prefix_bits; ++i)
    bytes[i] = address.bytes()[i] & (0xff00 >> std::min<size_t>(prefix_bits - 8 * i, 8));
  return IpAddress(std::span(bytes).first(size));
}

absl::StatusOr<HomeNetworks> HomeNetworks::Parse(const std::vector<std::string>& networks) {
  HomeNetworks home;
  for (const std::string& text : networks) {
    const std::optional<Network> network = Network::Parse(Trim(text));
    if (!network)
      return InvalidArgument("{} is not an address or a network such as 10.0.0.0/8", Quote(text));
    home.networks_.push_back(*network);
  }
  return home;
}

bool HomeNetworks::Contains(const IpAddress& address, bool marked) const {
  if (networks_.empty()) return marked || IsPrivate(address);
  return std::ranges::any_of(networks_,
                             [&](const Network& network) { return network.Contains(address); });
}

IpAddress HomeNetworks::NetworkOf(const IpAddress& address) const {
  for (const Network& network : networks_) {
    if (network.Contains(address)) return Truncated(address, network.prefix_bits());
  }
  return Truncated(address, address.bytes().size() == 4 ? 16 : 48);
}

}  // namespace driftgate
