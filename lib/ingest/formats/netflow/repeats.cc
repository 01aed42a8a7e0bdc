#include "lib/ingest/formats/netflow/repeats.h"

namespace driftgate {
namespace {

// What `total` has beyond `earlier`.
Traffic Beyond(Traffic total, const Traffic& earlier) {
  total.bytes -= std::min(total.bytes, earlier.bytes);
  if (total.packets) *total.packets -= std::min(*total.packets, earlier.packets.value_or(0));
  return total;
}

}  // namespace

bool RepeatFilter::Trim(ExportRecord& record) {
  // A router's two caches see a packet within moments of each other.
  constexpr Duration kSameMoment = std::chrono::milliseconds(100);
  if (!record.counts_are_totals && !record.is_egress.has_value()) return true;
  const std::tuple key(record.exporter, record.ends[0], record.ends[1], record.proto);
  ExportRecord* last = last_.Find(key);
  if (last == nullptr) {
    last_.Put(key, record, limit_);
    return true;
  }
  if (record.is_egress != last->is_egress && record.sent[0].packets == last->sent[0].packets &&
      std::chrono::abs(record.start - last->start) <= kSameMoment)
    return false;
  const ExportRecord earlier = std::exchange(*last, record);
  if (!record.counts_are_totals || record.start != earlier.start || record.end <= earlier.end ||
      record.sent[0].bytes < earlier.sent[0].bytes)
    return true;
  record.start = earlier.end;
  record.continues = true;
  for (const size_t side : {0, 1})
    record.sent[side] = Beyond(record.sent[side], earlier.sent[side]);
  return !record.sent[0].empty() || !record.sent[1].empty();
}

void FirewallConnections::Add(const ExportRecord& event, Time now) {
  const Key key(event.exporter, *event.connection_id, event.ends[0]);
  Connection* connection = connections_.Find(key);
  if (connection == nullptr) connection = &connections_.Put(key, {}, limit_);
  // The last update may come after the teardown.
  if (connection->torn_down) return;
  connection->torn_down = event.event == FirewallEvent::kDeleted;

  std::array<Traffic, 2> added = event.sent;
  for (const size_t side : {0, 1}) {
    if (connection->torn_down) added[side] = Beyond(added[side], connection->counted[side]);
    connection->counted[side].Add(added[side]);
  }
  Piece* piece = pieces_.Peek(key);
  if (piece == nullptr) {
    if (connection->given_until && added[0].empty() && added[1].empty()) return;
    if (pieces_.size() >= limit_) HandOn(pieces_.entries().front().first);
    piece = &pieces_.Add(key, {event, now});
    piece->record.sent = added;
    piece->record.continues = connection->given_until.has_value();
    piece->record.start = std::min(connection->given_until.value_or(event.start), event.end);
  } else {
    for (const size_t side : {0, 1}) piece->record.sent[side].Add(added[side]);
    piece->record.end = std::max(piece->record.end, event.end);
  }
  if (connection->torn_down) HandOn(key);
}

void FirewallConnections::AdvanceTo(Time now) {
  while (pieces_.size() > 0 &&
         std::chrono::abs(now - pieces_.entries().front().second.since) >= kPiece)
    HandOn(pieces_.entries().front().first);
}

void FirewallConnections::Flush() {
  while (pieces_.size() > 0) HandOn(pieces_.entries().front().first);
}

void FirewallConnections::HandOn(Key key) {
  finished_.push_back(pieces_.Peek(key)->record);
  pieces_.Erase(key);
  if (Connection* connection = connections_.Peek(key))
    connection->given_until = finished_.back().end;
}

}  // namespace driftgate
