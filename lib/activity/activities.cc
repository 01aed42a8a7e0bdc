#include "lib/activity/activities.h"

#include "lib/activity/ports.h"

namespace driftgate {
namespace {

using std::chrono::minutes;

// After so many new services that failed in this time, a host's further ones are one scan.
constexpr int64_t kDeadEndsOfAScan = 64;
constexpr Duration kDeadEndPeriod = minutes(10);
constexpr Duration kSwarmPeriod = std::chrono::days(7);
// A TCP connection may be silent for this long between two of its flows. Keep-alives come sooner.
constexpr Duration kLongestSilence = minutes(45);
// Without a handshake to go by, a flow continues another only if it follows at once.
constexpr Duration kShortSilence = std::chrono::seconds(5);

bool Continues(const Connection& flow, const Session& session) {
  if (session.flows == 0 || flow.client_port != session.client_port) return false;
  if (flow.start < session.start) return false;
  const Duration silence = flow.start - session.end;
  if (flow.midstream) return silence <= kLongestSilence;
  return silence <= kShortSilence && session.duration() >= std::chrono::seconds(30);
}

// Returns whether the flow is now part of the session.
bool AddToSession(const Connection& flow, bool continues, Session& session) {
  if (!continues) {
    const bool ended = flow.start - session.end > kLongestSilence;
    if (!ended && flow.duration() < session.duration()) return false;
    session = {flow.client_port, !flow.midstream, flow.start, flow.end};
  }
  session.end = std::max(session.end, flow.end);
  ++session.flows;
  session.packets += flow.packets_up + flow.packets_down;
  session.bytes += flow.bytes_up + flow.bytes_down;
  return true;
}

void Count(const Connection& flow, Activity& activity) {
  activity.first_seen =
      activity.flows++ == 0 ? flow.start : std::min(activity.first_seen, flow.start);
  activity.last_seen = std::max(activity.last_seen, flow.end);
  activity.bytes_up += flow.bytes_up;
  activity.bytes_down += flow.bytes_down;
  if (flow.answered()) {
    ++activity.answered;
    activity.failed_in_a_row = 0;
  } else if (flow.failed()) {
    ++activity.failed;
    if (activity.failed_in_a_row++ == 0) activity.failing_since = flow.start;
  }
}

bool IsDirectoryPort(uint16_t port) { return port == kDnsPort || port == 88 || port == 389; }

}  // namespace

Activities::Activities(StateTables& tables, size_t capacity)
    : names_(tables, capacity),
      by_home_hosts_(tables, "activities", capacity),
      inbound_(tables, "inbound_activities", capacity / 4),
      hosts_(tables, "hosts", capacity / 4),
      peers_(tables, "peers", capacity / 2),
      site_names_(tables, "name_coverage", 2) {}

Observation Activities::Add(const Connection& flow) {
  if (flow.internal() && flow.answered())
    HostOf(flow.server, flow).serves_directory |= IsDirectoryPort(flow.port);
  HostProfile& host = HostOf(flow.host(), flow);

  const Name* name = flow.outbound() ? names_.Of(flow.client, flow.server, flow.start) : nullptr;
  StateKey key{flow.client, name ? IpAddress() : flow.server, flow.port, flow.proto,
               name ? name->id : 0};
  Activity& activity = ActivityOf(flow, host, key);
  const bool folded = key.proto == 0 && key.name == 0 && (key.client.empty() || key.server.empty());
  Count(flow, activity);
  bool is_check_in = false;
  bool in_session = false;
  if (flow.answered() && !folded) {
    const bool continues = Continues(flow, activity.session);
    in_session = AddToSession(flow, continues, activity.session);
    is_check_in = !continues && !flow.midstream && activity.rhythm.Add(flow);
  }
  if (flow.outbound()) Profile(flow, activity, name, host);

  const PeerProfile& peer = folded || flow.inbound() ? no_peer_ : CountUse(flow, name);
  const NameCoverage* coverage = host.names.known() ? &host.names : site_names_.Peek({});
  return {flow, key,    activity,    host,       peer,
          name, folded, is_check_in, in_session, coverage != nullptr && coverage->good()};
}

HostProfile& Activities::HostOf(const IpAddress& address, const Connection& flow) {
  HostProfile& host = hosts_.Get({address});
  host.first_seen =
      std::exchange(host.seen, true) ? std::min(host.first_seen, flow.start) : flow.start;
  const bool live = flow.inbound() ? flow.answered() : flow.direction != Direction::kTransit;
  if (live && !std::exchange(host.live, true)) ++live_hosts_;
  return host;
}

Activity& Activities::ActivityOf(const Connection& flow, HostProfile& host, StateKey& key) {
  if (flow.inbound()) {
    // Only a client that completes a handshake has shown that its address is its own.
    if (!flow.answered() || !flow.has_data() || flow.is_mere_ping()) key = {.server = flow.server};
    return inbound_.Get(key);
  }
  if (Activity* known = by_home_hosts_.Find(key)) return *known;
  if (!flow.answered() && ++host.dead_ends.At(flow.start, kDeadEndPeriod) > kDeadEndsOfAScan)
    key = {.client = flow.client};
  return by_home_hosts_.Get(key);
}

const PeerProfile& Activities::CountUse(const Connection& flow, const Name* name) {
  StateKey key{.server = flow.server};
  if (flow.internal()) key.port = flow.port;
  if (name != nullptr) key = {.name = name->domain_id};
  PeerProfile& peer = peers_.Get(key);
  peer.first_seen = peer.hosts.count() == 0 ? flow.start : std::min(peer.first_seen, flow.start);
  peer.hosts.Add(flow.client);
  if (name != nullptr) peer.names.Add(name->id);
  return peer;
}

void Activities::Profile(const Connection& flow, const Activity& activity, const Name* name,
                         HostProfile& host) {
  host.bytes_out += flow.bytes_up;
  if (flow.answered() && activity.answered == 1 && IsWebPort(flow.port) && flow.proto == kTcp) {
    ++host.web_servers;
    if (!flow.midstream) {
      host.names.Add(name != nullptr);
      site_names_.Get({}).Add(name != nullptr);
    }
  }
  if (flow.port < 1024 || IsEverydayPort(flow.port) || !flow.answered()) return;
  HostProfile::OddPorts& odd = host.odd.At(flow.start, kSwarmPeriod);
  // One server that is met on many ports, as with FTP or in a port scan, makes no swarm.
  if (activity.answered == 1 && peers_.Peek({.server = flow.server}) == nullptr && name == nullptr)
    odd.ports.Add(uint64_t{flow.port});
  odd.bytes += flow.bytes_up + flow.bytes_down;
}

}  // namespace driftgate
