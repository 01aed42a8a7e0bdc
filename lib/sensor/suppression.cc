#include "lib/sensor/suppression.h"

#include <algorithm>

#include "lib/detect/detector.h"

namespace driftgate {
namespace {

// An empty `text` sets no condition.
absl::Status AddNetwork(const std::string& text, std::vector<Network>& networks) {
  if (text.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Network network, ParseNetwork(text));
  networks.push_back(network);
  return absl::OkStatus();
}

// The index looks up conditions that name one value, and leaves the rest to the filter.
std::optional<Network> OnlyNetwork(const std::vector<Network>& networks) {
  return networks.size() == 1 ? std::optional(networks.front()) : std::nullopt;
}

std::optional<uint16_t> OnlyPort(const std::vector<PortRange>& ports) {
  if (ports.size() != 1 || ports.front().first != ports.front().last) return std::nullopt;
  return ports.front().first;
}

absl::uint128 BitsOf(const IpAddress& address) {
  absl::uint128 bits = 0;
  for (const uint8_t byte : address.bytes()) bits = bits << 8 | byte;
  return bits;
}

absl::uint128 BitsOf(const std::optional<Network>& network) {
  return network ? BitsOf(network->base()) : 0;
}

}  // namespace

absl::StatusOr<Suppression> Suppression::FromProto(const v1::Suppression& message) {
  Suppression suppression;
  FlowFilter& filter = suppression.filter;
  RETURN_IF_ERROR(At("src", AddNetwork(message.src(), filter.src)));
  RETURN_IF_ERROR(At("dest", AddNetwork(message.dest(), filter.dest)));
  if (message.dest_port() > UINT16_MAX)
    return InvalidArgument("dest_port: {} is not a port", message.dest_port());
  const auto port = static_cast<uint16_t>(message.dest_port());
  if (message.has_dest_port()) filter.dest_ports.push_back({port, port});
  if (!message.kind().empty()) {
    ASSIGN_OR_RETURN(const Kind* kind, FindKind(message.kind()));
    suppression.kind = kind->name;
  } else if (filter.src.empty() && filter.dest.empty() && filter.dest_ports.empty()) {
    return InvalidArgument(
        "it would suppress every alert; give a kind, a source, a destination or a port");
  }
  const auto expiry = FromEpochSeconds(static_cast<double>(message.expire_time().seconds()));
  if (!message.has_expire_time() || !expiry)
    return InvalidArgument("a suppression needs an expire_time");
  suppression.expiry = *expiry;
  return suppression;
}

SuppressionIndex::Mask SuppressionIndex::Mask::Of(const std::optional<Network>& network) {
  if (!network) return {};
  const size_t bytes = network->base().bytes().size();
  const auto host_bits = static_cast<int>(8 * bytes - network->prefix_bits());
  return {bytes, network->prefix_bits() == 0 ? 0 : absl::Uint128Max() << host_bits};
}

bool SuppressionIndex::Mask::Fits(const IpAddress& address) const {
  return address_bytes == 0 || address_bytes == address.bytes().size();
}

SuppressionIndex::SuppressionIndex(const std::vector<Suppression>& suppressions) {
  for (const Suppression& one : suppressions) {
    const std::optional<Network> src = OnlyNetwork(one.filter.src);
    const std::optional<Network> dest = OnlyNetwork(one.filter.dest);
    const std::optional<uint16_t> port = OnlyPort(one.filter.dest_ports);
    const Shape own{Mask::Of(src), Mask::Of(dest), port.has_value()};
    auto shape = std::ranges::find_if(shapes_, [&](const Shape& other) {
      return other.src == own.src && other.dest == own.dest && other.has_port == own.has_port;
    });
    if (shape == shapes_.end()) shape = shapes_.insert(shape, own);
    shape->candidates[{BitsOf(src) & own.src.bits, BitsOf(dest) & own.dest.bits, port.value_or(0)}]
        .push_back(one);
  }
}

bool SuppressionIndex::Covers(const FlowRecord& flow, Time now) const {
  if (shapes_.empty()) return false;
  const absl::uint128 src = BitsOf(flow.src_ip);
  const absl::uint128 dest = BitsOf(flow.dest_ip);
  return std::ranges::any_of(shapes_, [&](const Shape& shape) {
    if (!shape.src.Fits(flow.src_ip) || !shape.dest.Fits(flow.dest_ip)) return false;
    if (shape.has_port && !flow.dest_port) return false;
    const uint16_t port = shape.has_port ? *flow.dest_port : 0;
    const auto found = shape.candidates.find({src & shape.src.bits, dest & shape.dest.bits, port});
    return found != shape.candidates.end() &&
           std::ranges::any_of(found->second, [&](const Suppression& one) {
             return now < one.expiry && one.filter.Matches(flow);
           });
  });
}

}  // namespace driftgate
