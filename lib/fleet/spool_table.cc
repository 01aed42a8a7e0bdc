#include "lib/fleet/spool_table.h"

#include "lib/store/sql.h"

namespace driftgate {
namespace {

void CountHeld(const SpooledMessage& message, int sign, v1::SpoolStatus& status) {
  status.set_bytes(status.bytes() + sign * std::ssize(message.bytes));
  if (message.stream == Stream::kWindows) status.set_windows(status.windows() + sign);
}

}  // namespace

void CountAsLost(const SpooledMessage& message, v1::SpoolStatus& status) {
  if (message.stream == Stream::kWindows) {
    status.set_lost_windows(status.lost_windows() + 1);
    status.set_lost_flows(status.lost_flows() + message.count);
  } else {
    status.set_lost_alerts(status.lost_alerts() + message.count);
  }
}

void SpoolTable::Push(const SpooledMessage& message, int64_t max_bytes) {
  Query(db_, "INSERT INTO spool VALUES (NULL, ?, ?, ?)", static_cast<int64_t>(message.stream),
        message.count, Blob{message.bytes})
      .exec();
  v1::SpoolStatus status = Status();
  CountHeld(message, 1, status);
  while (status.bytes() > max_bytes) {
    const std::optional<SpooledMessage> dropped = Take(NextToDrop(status), status);
    if (!dropped) break;
    CountAsLost(*dropped, status);
  }
  Put(status);
}

void SpoolTable::PopFirst() {
  v1::SpoolStatus status = Status();
  if (Take(FirstId(), status)) Put(status);
}

void SpoolTable::DropFirst() {
  v1::SpoolStatus status = Status();
  if (const std::optional<SpooledMessage> dropped = Take(FirstId(), status))
    CountAsLost(*dropped, status);
  Put(status);
}

v1::SpoolStatus SpoolTable::Status() const {
  return Query(db_, "SELECT message FROM checkpoints WHERE name = 'spool'")
      .One<v1::SpoolStatus>()
      .value_or(v1::SpoolStatus());
}

int64_t SpoolTable::FirstId() const {
  Query query(db_, "SELECT id FROM spool ORDER BY id LIMIT 1");
  return query.executeStep() ? query.Integer(0) : 0;
}

int64_t SpoolTable::NextToDrop(const v1::SpoolStatus& status) const {
  if (status.windows() > 0) {
    Query window(db_, "SELECT id FROM spool WHERE id > ? AND stream = ? ORDER BY id LIMIT 1",
                 FirstId(), static_cast<int64_t>(Stream::kWindows));
    if (window.executeStep()) return window.Integer(0);
  }
  Query any(db_, "SELECT id FROM spool ORDER BY id LIMIT 1 OFFSET 1");
  return any.executeStep() ? any.Integer(0) : 0;
}

std::optional<SpooledMessage> SpoolTable::Find(int64_t id) const {
  Query query(db_, "SELECT stream, count, parcel FROM spool WHERE id = ?", id);
  if (!query.executeStep()) return std::nullopt;
  return SpooledMessage{static_cast<Stream>(query.Integer(0)), query.Integer(1), query.Text(2)};
}

std::optional<SpooledMessage> SpoolTable::Take(int64_t id, v1::SpoolStatus& status) {
  std::optional<SpooledMessage> message = Find(id);
  if (!message) return message;
  Query(db_, "DELETE FROM spool WHERE id = ?", id).exec();
  CountHeld(*message, -1, status);
  return message;
}

void SpoolTable::Put(const v1::SpoolStatus& status) {
  Query(db_, "REPLACE INTO checkpoints VALUES ('spool', ?)", status).exec();
}

}  // namespace driftgate
