// What is remembered of traffic: activities, and the profiles that say how usual one is.
#pragma once

#include <bit>
#include <cstdint>

#include "lib/activity/distinct_count.h"
#include "lib/activity/period.h"
#include "lib/activity/rhythm.h"

namespace driftgate {

// One connection, put together from the flows that a meter's timeouts cut it into.
struct Session {
  void Fields(auto& field) { field(client_port, opening_seen, start, end, flows, packets, bytes); }
  Duration duration() const { return end - start; }

  uint16_t client_port = 0;
  bool opening_seen = false;
  Time start;
  Time end;
  int64_t flows = 0;
  // Both ways together.
  int64_t packets = 0;
  int64_t bytes = 0;
};

// Flows that a person would judge together: one client's use of one service, or one scan.
struct Activity {
  void Fields(auto& field) {
    field(first_seen, last_seen, flows, answered, failed, failed_in_a_row, failing_since, bytes_up,
          bytes_down, session, rhythm);
  }

  Time first_seen;
  Time last_seen;
  int64_t flows = 0;
  int64_t answered = 0;
  int64_t failed = 0;
  // The failures since the last answer, and the start of the first of them.
  int64_t failed_in_a_row = 0;
  Time failing_since;
  int64_t bytes_up = 0;
  int64_t bytes_down = 0;
  // The longest of those that may still be going on.
  Session session;
  Rhythm rhythm;
};

// Whether the last 32 web servers that were reached had names. If most had, then names can be seen
// here, and a server without one was reached by its bare address.
class NameCoverage {
 public:
  void Add(bool named) {
    named_ = named_ << 1U | (named ? 1U : 0U);
    servers_ = std::min(servers_ + 1, 32);
  }
  bool known() const { return servers_ >= 8; }
  bool good() const { return known() && 4 * std::popcount(named_) >= 3 * servers_; }

  void Fields(auto& field) { field(named_, servers_); }

 private:
  uint32_t named_ = 0;
  int servers_ = 0;
};

// What a home host has been doing as a whole.
struct HostProfile {
  // Its traffic with the Internet on ports that no everyday service has.
  struct OddPorts {
    void Fields(auto& field) { field(ports, bytes); }

    DistinctCount ports;
    int64_t bytes = 0;
  };

  // Peer-to-peer software meets each peer on another port.
  bool in_a_swarm() const { return odd.counts.ports.count() >= 20; }
  // Bots form swarms too, but move little data in them.
  bool shares_files() const { return in_a_swarm() && odd.counts.bytes >= 20'000'000; }
  // People browse; a printer or a smart light knows a handful of servers.
  bool browses() const { return web_servers >= 20; }

  void Fields(auto& field) {
    field(seen, live, first_seen, serves_directory, web_servers, bytes_out, names, odd, dead_ends);
  }

  bool seen = false;
  // It has begun a connection or answered one, as an address that is merely probed has not.
  bool live = false;
  Time first_seen;
  // It answers DNS, Kerberos or LDAP for other hosts, as a domain controller or a router does.
  bool serves_directory = false;
  int64_t web_servers = 0;
  // Sent to the Internet as a client.
  int64_t bytes_out = 0;
  NameCoverage names;
  Period<OddPorts> odd;
  // Services that it tried for the first time, in vain.
  Period<int64_t> dead_ends;
};

// Who uses an outside domain or address, or one service of a home host.
struct PeerProfile {
  void Fields(auto& field) { field(first_seen, hosts, names); }

  Time first_seen;
  DistinctCount hosts;
  // Those of a domain that were connected to.
  DistinctCount names;
};

}  // namespace driftgate
