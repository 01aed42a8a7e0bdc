#include "lib/flow/sighting.h"

#include <algorithm>

#include <absl/strings/ascii.h>

#include "lib/base/text.h"
#include "lib/flow/batch.h"

namespace driftgate {
namespace {

constexpr size_t kMaxNameBytes = 253;

void Fill(const NameSighting& seen, v1::Sighting& message) {
  v1::NameSighting& name = *message.mutable_name();
  name.set_source(seen.source);
  *name.mutable_time() = ToProto(seen.time);
  name.set_client(seen.client.ToString());
  name.set_name(seen.name);
  for (const IpAddress& address : seen.addresses) name.add_addresses(address.ToString());
  name.set_resolver(seen.resolver.ToString());
  name.set_query_type(seen.query_type);
  name.set_no_such_name(seen.no_such_name);
}

void Fill(const SignatureAlert& seen, v1::Sighting& message) {
  v1::SignatureAlert& alert = *message.mutable_signature();
  RecordToProto(seen.flow, *alert.mutable_flow());
  alert.set_signature_id(seen.signature_id);
  alert.set_signature(seen.signature);
  alert.set_category(seen.category);
  alert.set_severity(seen.severity);
}

absl::StatusOr<NameSighting> Checked(const v1::NameSighting& message) {
  if (!v1::NameSource_IsValid(message.source()) || message.source() == v1::NAME_SOURCE_UNSPECIFIED)
    return InvalidArgument("its source is not dns, tls or http");
  if (std::cmp_greater(message.addresses_size(), kMaxNamedAddresses))
    return InvalidArgument("it has over {} addresses", kMaxNamedAddresses);
  if (message.query_type() > UINT16_MAX) return InvalidArgument("its query type is over 65535");
  std::optional<std::string> name = CleanName(message.name());
  if (!name) return InvalidArgument("{} is not a host name", Quote(message.name()));
  NameSighting seen{.source = message.source(),
                    .name = *std::move(name),
                    .query_type = static_cast<uint16_t>(message.query_type()),
                    .no_such_name = message.no_such_name()};
  ASSIGN_OR_RETURN(seen.time, CheckedTime(message.time()));
  ASSIGN_OR_RETURN(seen.client, CheckedAddress(message.client()));
  ASSIGN_OR_RETURN(seen.resolver, CheckedAddress(message.resolver()));
  for (const std::string& address : message.addresses()) {
    ASSIGN_OR_RETURN(seen.addresses.emplace_back(), CheckedAddress(address));
  }
  return seen;
}

absl::StatusOr<SignatureAlert> Checked(const v1::SignatureAlert& message) {
  if (std::max(message.signature().size(), message.category().size()) > kMaxTextBytes)
    return InvalidArgument("a text is over the limit of {} bytes", kMaxTextBytes);
  SignatureAlert seen{.signature_id = message.signature_id(),
                      .signature = message.signature(),
                      .category = message.category(),
                      .severity = message.severity()};
  ASSIGN_OR_RETURN(seen.flow, RecordFromProto(message.flow()));
  return seen;
}

}  // namespace

std::optional<std::string> CleanName(std::string_view text) {
  if (IpAddress::Parse(text) || text.starts_with('[')) return std::nullopt;
  if (const size_t colon = text.rfind(':');
      colon != std::string_view::npos &&
      std::ranges::all_of(text.substr(colon + 1), absl::ascii_isdigit)) {
    text = text.substr(0, colon);
  }
  if (text.ends_with('.')) text.remove_suffix(1);
  if (text.empty() || text.size() > kMaxNameBytes || IpAddress::Parse(text)) return std::nullopt;
  std::string name(text);
  for (char& c : name) c = absl::ascii_isgraph(c) ? absl::ascii_tolower(c) : '?';
  return name;
}

v1::Sighting ToProto(const Sighting& sighting) {
  v1::Sighting message;
  message.set_before_flow(static_cast<uint32_t>(sighting.before_row));
  std::visit([&](const auto& seen) { Fill(seen, message); }, sighting.what);
  return message;
}

absl::StatusOr<Sighting> SightingFromProto(const v1::Sighting& message) {
  Sighting sighting{.before_row = message.before_flow()};
  if (message.has_name()) {
    ASSIGN_OR_RETURN(sighting.what, Checked(message.name()));
  } else if (message.has_signature()) {
    ASSIGN_OR_RETURN(sighting.what, Checked(message.signature()));
  } else {
    return InvalidArgument("it has neither a name nor a signature");
  }
  return sighting;
}

}  // namespace driftgate
