#include "lib/flow/filter.h"

#include <algorithm>

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "lib/base/text.h"
#include "lib/flow/batch.h"

namespace driftgate {
namespace {

bool InNetworks(const std::vector<Network>& networks, const IpAddress& address) {
  return networks.empty() ||
         std::ranges::any_of(networks, [&](const Network& n) { return n.Contains(address); });
}

bool InPorts(const std::vector<PortRange>& ranges, std::optional<uint16_t> port) {
  return ranges.empty() || std::ranges::any_of(ranges, [&](const PortRange& range) {
           return port && *port >= range.first && *port <= range.last;
         });
}

}  // namespace

absl::StatusOr<Network> ParseNetwork(const std::string& text) {
  if (const std::optional<Network> network = Network::Parse(Trim(text))) return *network;
  return InvalidArgument("{} is not an address or a network such as 10.0.0.0/8", Quote(text));
}

absl::StatusOr<PortRange> ParsePorts(const std::string& text) {
  const std::vector<std::string> ends = absl::StrSplit(text, absl::MaxSplits('-', 1));
  uint32_t first = 0;
  uint32_t last = 0;
  if (!absl::SimpleAtoi(ends.front(), &first) || !absl::SimpleAtoi(ends.back(), &last) ||
      first > last || last > UINT16_MAX) {
    return InvalidArgument("{} is not a port or a range such as 8000-8100", Quote(text));
  }
  return PortRange{static_cast<uint16_t>(first), static_cast<uint16_t>(last)};
}

bool FlowFilter::Matches(const FlowRecord& flow) const {
  return InNetworks(src, flow.src_ip) && InNetworks(dest, flow.dest_ip) &&
         InPorts(src_ports, flow.src_port) && InPorts(dest_ports, flow.dest_port) &&
         (InNetworks(hosts, flow.src_ip) || InNetworks(hosts, flow.dest_ip)) &&
         (InPorts(ports, flow.src_port) || InPorts(ports, flow.dest_port)) &&
         (!proto || flow.proto == proto) && (!from || (flow.start && *flow.start >= *from)) &&
         (!until || (flow.start && *flow.start < *until));
}

absl::Status FlowFilter::SetTimes(const google::protobuf::Timestamp* first,
                                  const google::protobuf::Timestamp* last) {
  // They are checked as a flow's own times are.
  v1::Flow bounds;
  if (first != nullptr) *bounds.mutable_start() = *first;
  if (last != nullptr) *bounds.mutable_end() = *last;
  ASSIGN_OR_RETURN(const FlowRecord checked, RecordFromProto(bounds));
  from = checked.start;
  until = checked.end;
  if (from && until && *from >= *until) return InvalidArgument("`until` is not after `from`");
  return absl::OkStatus();
}

}  // namespace driftgate
