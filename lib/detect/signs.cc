#include "lib/detect/signs.h"

#include <absl/strings/str_join.h>

#include "lib/activity/ports.h"

namespace driftgate {
namespace {

using std::chrono::hours;

// Whether the server was reached without its name, where names can be seen. A name that was looked
// up just before the traffic began to be watched stays in caches for a while. Calls, time and DNS
// take addresses from elsewhere, and QUIC may hide its name.
bool IsBareAddress(const Observation& seen) {
  if (seen.name != nullptr || !seen.names_visible) return false;
  const Connection& flow = seen.flow;
  if (flow.midstream && !seen.activity.session.opening_seen) return false;
  if (IsEverydayPort(flow.port) && !(IsWebPort(flow.port) && flow.proto == kTcp)) return false;
  return flow.start - seen.host.first_seen >= std::chrono::minutes(20);
}

}  // namespace

void Signs::AddPeer(const Observation& seen, Time since) {
  const Connection& flow = seen.flow;
  Add(flow.port != 0 && !IsEverydayPort(flow.port) && !seen.host.shares_files(), 3,
      "an unusual port");

  const bool bare = IsBareAddress(seen) && !flow.is_ping() && !seen.host.shares_files();
  Add(bare, 3, "no name was looked up for the address");
  Add(!bare && seen.name == nullptr, 1);
  // A service has names for its pages, its API and its images.
  Add(seen.peer.names.count() >= 3, -2);

  const bool fresh = since - seen.peer.first_seen < hours(24);
  const Duration host_known = seen.peer.first_seen - seen.host.first_seen;
  Add(fresh && host_known >= hours(24), 2, "the peer is new to the site");

  const int64_t hosts = seen.peer.hosts.count();
  Add(hosts == 1, 0, "no other host uses it");
  Add(hosts >= 3, -2);
  Add(hosts >= 5, -2);
}

std::optional<v1::Severity> Signs::severity() const {
  if (sum_ >= 10) return v1::SEVERITY_HIGH;
  if (sum_ >= 6) return v1::SEVERITY_MEDIUM;
  if (sum_ >= 4) return v1::SEVERITY_LOW;
  return std::nullopt;
}

std::string Signs::Words() const {
  return words_.empty() ? "." : "; " + absl::StrJoin(words_, ", ") + ".";
}

}  // namespace driftgate
