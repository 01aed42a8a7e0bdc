// Records that tell of traffic which an earlier record has told of.
#pragma once

#include <array>
#include <deque>
#include <tuple>

#include "lib/capture/recent_map.h"
#include "lib/flow/source.h"
#include "lib/ingest/formats/netflow/record.h"

namespace driftgate {

// Takes out of a router's records what was counted before: the earlier part of a running total,
// and the record on the way out of what was exported on the way in. Not thread-safe.
class RepeatFilter {
 public:
  explicit RepeatFilter(size_t limit) : limit_(limit) {}

  // Leaves only what is new in `record`. False if that is nothing.
  bool Trim(ExportRecord& record);

 private:
  const size_t limit_;
  // The last record that each exporter gave of each sender, receiver and protocol.
  RecentMap<std::tuple<IpAddress, Endpoint, Endpoint, uint8_t>, ExportRecord> last_;
};

// Joins a firewall's events into connections. Cisco ASA's updates count what is new, and its
// teardown repeats them. A long connection comes out in pieces, as from the meter. Not thread-safe.
class FirewallConnections {
 public:
  // How much of a connection is gathered, and how long its next event is waited for.
  static constexpr Duration kPiece = std::chrono::minutes(5);

  // Adds to `finished`, which must outlive it.
  FirewallConnections(size_t limit, std::deque<ExportRecord>& finished)
      : limit_(limit), finished_(finished) {}

  // For an update or a teardown with a connection id.
  void Add(const ExportRecord& event, Time now);
  void AdvanceTo(Time now);
  void Flush();

 private:
  // The exporter, its id for the connection, and the source, since ids are used again.
  using Key = std::tuple<IpAddress, uint64_t, Endpoint>;
  struct Piece {
    ExportRecord record;
    Time since;
  };
  struct Connection {
    // Of all its events so far.
    std::array<Traffic, 2> counted;
    // Where the last piece that was handed on ended.
    std::optional<Time> given_until;
    bool torn_down = false;
  };

  void HandOn(Key key);

  const size_t limit_;
  std::deque<ExportRecord>& finished_;
  RecentMap<Key, Connection> connections_;
  RecentMap<Key, Piece> pieces_;
};

}  // namespace driftgate
