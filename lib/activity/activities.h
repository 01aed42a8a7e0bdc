#pragma once

#include "lib/activity/activity.h"
#include "lib/activity/names.h"
#include "lib/activity/state_table.h"

namespace driftgate {

// A flow with all that is known of its activity, the flow itself included. It holds until the next
// flow or name is added.
struct Observation {
  const Connection& flow;
  // The activity's key: client, server or its name, port and protocol. A scan's has only the
  // client, and that of the Internet's probes of a host only the server.
  StateKey key;
  const Activity& activity;
  const HostProfile& host;
  // Blank for an inbound flow, and for a scan.
  const PeerProfile& peer;
  // Of an outside server. Null if none was seen.
  const Name* name;
  // Whether the activity is a scan or the probes of a host, and not one client's use of a service.
  bool folded;
  // Whether the flow is a new check-in of `activity.rhythm`, and whether it is part of
  // `activity.session`.
  bool is_check_in;
  bool in_session;
  // Whether most of this host's servers, or else the site's, have names.
  bool names_visible;
};

// Groups flows into activities and keeps the profiles, in bounded memory. The same flows and names
// in the same order give the same result. Not thread-safe.
class Activities {
 public:
  // `capacity` is the most activities. The other tables are sized to match.
  Activities(StateTables& tables, size_t capacity);

  Observation Add(const Connection& flow);
  void Add(const NameSighting& sighting) { names_.Learn(sighting); }

  // Null for one that has not been seen.
  const HostProfile* Host(const IpAddress& address) const { return hosts_.Peek({address}); }
  const PeerProfile* Domain(uint64_t domain_id) const { return peers_.Peek({.name = domain_id}); }
  // Home hosts that were seen for the first time to begin a connection or to answer one.
  int64_t live_hosts() const { return live_hosts_; }

 private:
  HostProfile& HostOf(const IpAddress& address, const Connection& flow);
  // Sets `key` to the activity's.
  Activity& ActivityOf(const Connection& flow, HostProfile& host, StateKey& key);
  const PeerProfile& CountUse(const Connection& flow, const Name* name);
  void Profile(const Connection& flow, const Activity& activity, const Name* name,
               HostProfile& host);

  Names names_;
  // Apart, so that the Internet cannot push out what home hosts do.
  StateTable<Activity> by_home_hosts_;
  StateTable<Activity> inbound_;
  StateTable<HostProfile> hosts_;
  StateTable<PeerProfile> peers_;
  // It has one entry.
  StateTable<NameCoverage> site_names_;
  const PeerProfile no_peer_;
  int64_t live_hosts_ = 0;
};

}  // namespace driftgate
