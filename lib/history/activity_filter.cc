#include "lib/history/activity_filter.h"

#include <charconv>

#include <absl/strings/escaping.h>

#include "lib/base/text.h"
#include "lib/flow/sighting.h"
#include "lib/history/history_format.h"

namespace driftgate {
namespace {

// How few rows a condition is likely to leave.
enum IndexRank : uint8_t { kByPort = 1, kByNetwork, kByName, kByPeer, kByHost, kByActivity };

std::string BlobLiteral(const std::string& bytes) {
  return "x'" + absl::BytesToHexString(bytes) + "'";
}

}  // namespace

absl::StatusOr<ActivityFilter> ActivityFilter::Of(const v1::ListActivitiesRequest& request) {
  ActivityFilter filter;
  if (const std::string_view id = Trim(request.id()); !id.empty()) {
    uint64_t number = 0;
    if (id.size() != 16 || std::from_chars(id.begin(), id.end(), number, 16).ptr != id.end())
      return InvalidArgument("{} is not an activity's id, which has 16 hex digits", Quote(id));
    filter.Narrow(fmt::format("activity = {:#x}", number), "activity", kByActivity);
  }
  RETURN_IF_ERROR(filter.NarrowToAddress("host", request.host(), kByHost));
  RETURN_IF_ERROR(filter.NarrowToAddress("peer", request.peer(), kByPeer));
  RETURN_IF_ERROR(filter.NarrowToName(request.name()));
  if (request.has_port()) {
    if (request.port() == 0 || request.port() > UINT16_MAX)
      return InvalidArgument("the port must be from 1 to 65535, not {}", request.port());
    filter.Narrow(fmt::format("port = {}", request.port()), "port", kByPort);
  }
  RETURN_IF_ERROR(filter.NarrowToPeriod(request));
  return filter;
}

absl::StatusOr<ActivityFilter> ActivityFilter::Of(const v1::ListActivityHoursRequest& request) {
  v1::ListActivitiesRequest same;
  same.set_id(request.id());
  same.set_host(request.host());
  same.set_peer(request.peer());
  same.set_name(request.name());
  if (request.has_port()) same.set_port(request.port());
  if (request.has_from()) *same.mutable_from() = request.from();
  if (request.has_until()) *same.mutable_until() = request.until();
  ASSIGN_OR_RETURN(ActivityFilter filter, Of(same));
  if (filter.index().empty())
    return InvalidArgument("say whose hours: give an id, a host, a peer, a name or a port");
  return filter;
}

void ActivityFilter::Narrow(const std::string& condition, const char* column, int rank) {
  condition_ += " AND " + condition;
  if (rank <= rank_) return;
  rank_ = rank;
  index_ = fmt::format("INDEXED BY series_by_{}", column);
}

absl::Status ActivityFilter::NarrowToAddress(const char* column, const std::string& text,
                                             int rank) {
  if (text.empty()) return absl::OkStatus();
  const std::optional<Network> network = Network::Parse(Trim(text));
  if (!network) {
    return InvalidArgument("the {} {} is not an address or a network such as 10.0.0.0/8{}", column,
                           Quote(text), rank == kByPeer ? "; a domain is searched by name" : "");
  }
  const std::string first = AddressKey(Truncated(network->base(), network->prefix_bits()));
  std::string last = first;
  for (size_t bit = 8 + network->prefix_bits(); bit < 8 * last.size(); ++bit)
    last[bit / 8] = static_cast<char>(last[bit / 8] | 0x80 >> bit % 8);
  Narrow(fmt::format("{} BETWEEN {} AND {}", column, BlobLiteral(first), BlobLiteral(last)), column,
         first == last ? rank : int{kByNetwork});
  return absl::OkStatus();
}

absl::Status ActivityFilter::NarrowToName(const std::string& text) {
  if (text.empty()) return absl::OkStatus();
  std::string_view typed = Trim(text);
  if (typed.starts_with("*.")) typed.remove_prefix(1);
  if (typed.starts_with('.')) typed.remove_prefix(1);
  const std::optional<std::string> name = CleanName(typed);
  if (!name || typed.find("://") != std::string_view::npos) {
    return InvalidArgument(
        "{} is not a name such as example.com; an address is searched by host or peer",
        Quote(text));
  }
  const std::string first = NameKey(*name);
  std::string after = first;
  ++after.back();
  Narrow(fmt::format("name >= CAST({} AS TEXT) AND name < CAST({} AS TEXT)", BlobLiteral(first),
                     BlobLiteral(after)),
         "name", kByName);
  return absl::OkStatus();
}

absl::Status ActivityFilter::NarrowToPeriod(const v1::ListActivitiesRequest& request) {
  for (const auto* time : {&request.from(), &request.until()}) {
    if (!FromEpochSeconds(static_cast<double>(time->seconds())))
      return InvalidArgument("`from` and `until` must be within the years 1970 to 9999");
  }
  const Time from = FromProto(request.from());
  if (request.has_until() && FromProto(request.until()) <= from)
    return InvalidArgument("`until` must be later than `from`");
  from_ = std::chrono::floor<std::chrono::hours>(from);
  if (request.has_until())
    until_ = std::chrono::ceil<std::chrono::hours>(FromProto(request.until()));
  condition_ += fmt::format(" AND last_seen >= {} AND first_seen < {}",
                            from_.time_since_epoch().count(), until_.time_since_epoch().count());
  return absl::OkStatus();
}

}  // namespace driftgate
