#include "lib/ingest/merge/open_connections.h"

#include <algorithm>

#include "lib/flow/batch.h"

namespace driftgate {
namespace {

// What `totals` add to `given`; nothing unless there is a packet in it.
std::optional<FlowRecord> Since(const std::optional<FlowRecord>& given, FlowRecord totals) {
  if (!given) return totals;
  for (const auto counter : {&FlowRecord::packets_fwd, &FlowRecord::packets_bwd,
                             &FlowRecord::bytes_fwd, &FlowRecord::bytes_bwd}) {
    const uint64_t total = (totals.*counter).value_or(0);
    totals.*counter = total - std::min(total, ((*given).*counter).value_or(0));
  }
  if (totals.packets_fwd == 0U && totals.packets_bwd == 0U) return std::nullopt;
  totals.start = std::min(given->end, totals.end);
  if (totals.proto == kTcp) totals.outcome = v1::OUTCOME_MIDSTREAM;
  return totals;
}

}  // namespace

void OpenConnections::Add(Connection connection) {
  by_age_.insert(AgeOf(connection.latest));
  if (Since(connection.given, connection.latest)) with_news_.insert(AgeOf(connection.latest));
  const std::string uid = connection.latest.source_id;
  connections_[uid] = std::move(connection);
}

OpenConnections::Connection OpenConnections::Remove(const std::string& uid) {
  Connection connection = std::move(connections_.extract(uid).mapped());
  by_age_.erase(AgeOf(connection.latest));
  with_news_.erase(AgeOf(connection.latest));
  return connection;
}

std::optional<FlowRecord> OpenConnections::List(const FlowRecord& listing) {
  Connection connection = Has(listing.source_id) ? Remove(listing.source_id) : Connection{listing};
  if (listing.end > connection.latest.end) connection.latest = listing;
  Add(std::move(connection));
  if (connections_.size() <= kMaxConnections) return std::nullopt;
  const Connection oldest = Remove(by_age_.begin()->second);
  return Since(oldest.given, oldest.latest);
}

std::optional<FlowRecord> OpenConnections::Close(const FlowRecord& last) {
  return Has(last.source_id) ? Since(Remove(last.source_id).given, last) : last;
}

std::optional<FlowRecord> OpenConnections::TakeNews() {
  if (with_news_.empty()) return std::nullopt;
  Connection& connection = connections_.at(with_news_.begin()->second);
  with_news_.erase(with_news_.begin());
  return Since(std::exchange(connection.given, connection.latest), connection.latest);
}

internal::OpenConnectionList OpenConnections::Save() const {
  internal::OpenConnectionList saved;
  for (const auto& [uid, connection] : connections_) {
    auto& entry = *saved.add_connections();
    RecordToProto(connection.latest, *entry.mutable_latest());
    if (connection.given) RecordToProto(*connection.given, *entry.mutable_given());
  }
  return saved;
}

void OpenConnections::Restore(const internal::OpenConnectionList& saved) {
  for (const auto& entry : saved.connections()) {
    const absl::StatusOr<FlowRecord> latest = RecordFromProto(entry.latest());
    const absl::StatusOr<FlowRecord> given = RecordFromProto(entry.given());
    if (!latest.ok() || !given.ok() || !latest->start || !latest->end || Has(latest->source_id))
      continue;
    Add({*latest, given->end ? std::optional(*given) : std::nullopt});
  }
}

}  // namespace driftgate
