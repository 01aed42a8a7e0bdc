#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "driftgate/internal/follow.pb.h"
#include "lib/flow/record.h"

namespace driftgate {

// Zeek's open_conn and conn_long logs list a long connection again and again, with its totals so
// far, and conn.log has it once more when it closes. This makes each packet count once: it keeps
// the latest listing until the connection closes or the logs run out. Whatever is handed on after
// that is only what came since, as a later part of the flow.
class OpenConnections {
 public:
  static constexpr size_t kMaxConnections = 16'384;

  bool empty() const { return connections_.empty(); }
  bool has_news() const { return !with_news_.empty(); }

  // Past the limit, the connection listed longest ago is forgotten, and its news returned.
  std::optional<FlowRecord> List(const FlowRecord& listing);
  // What is left of a connection's last record: all of it, unless a part has been handed on.
  std::optional<FlowRecord> Close(const FlowRecord& last);
  bool Has(const std::string& uid) const { return connections_.contains(uid); }
  // The part that has not been handed on of some open connection, the one listed longest ago first.
  std::optional<FlowRecord> TakeNews();

  internal::OpenConnectionList Save() const;
  void Restore(const internal::OpenConnectionList& saved);

 private:
  struct Connection {
    FlowRecord latest;
    std::optional<FlowRecord> given;
  };
  using Age = std::pair<Time, std::string>;

  static Age AgeOf(const FlowRecord& listing) { return {*listing.end, listing.source_id}; }
  void Add(Connection connection);
  Connection Remove(const std::string& uid);

  std::map<std::string, Connection> connections_;
  std::set<Age> by_age_;
  std::set<Age> with_news_;
};

}  // namespace driftgate
