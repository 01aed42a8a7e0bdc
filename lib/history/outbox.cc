#include "lib/history/outbox.h"

#include "lib/base/codec.h"
#include "lib/base/text.h"
#include "lib/store/sql.h"

namespace driftgate {

void HistoryOutbox::Add(const internal::HourSummaries& summaries, const std::string& run,
                        int64_t number, int64_t max_bytes) {
  if (summaries.summaries().empty() && summaries.lost_flows() == 0) return;
  const std::string record = Compress(summaries.SerializeAsString());
  const int64_t bytes_before =
      Query(db_,
            "SELECT bytes_before + length(record) FROM history_outbox ORDER BY id DESC LIMIT 1")
          .OneInteger();
  int64_t flows = summaries.lost_flows();
  for (const internal::HourSummary& summary : summaries.summaries())
    flows = std::min(flows + summary.flows(), FlowCounts::kMost);

  int64_t dropped = 0;
  int64_t last_dropped = 0;
  for (Query oldest(db_,
                    "SELECT id, bytes_before, flows + dropped_flows FROM history_outbox "
                    "ORDER BY id");
       oldest.executeStep() && bytes_before + std::ssize(record) - oldest.Integer(1) > max_bytes;) {
    last_dropped = oldest.Integer(0);
    dropped = std::min(dropped + oldest.Integer(2), FlowCounts::kMost);
  }
  if (last_dropped != 0) RemoveThrough(last_dropped);
  Query(db_, "INSERT INTO history_outbox VALUES (NULL, ?, ?, ?, ?, ?)",
        static_cast<int64_t>(Mix(StableHash(run) + number)), bytes_before, flows, dropped,
        Blob{record})
      .exec();
}

HistoryOutbox::Place HistoryOutbox::Read(int64_t mark, size_t most, HourTally& tally) const {
  constexpr size_t kMaxUnpackedBytes = 256 << 20;
  Place place{Query(db_, "SELECT id FROM history_outbox WHERE mark = ?", mark).OneInteger(), mark};
  Query entries(db_,
                "SELECT id, mark, flows, dropped_flows, record FROM history_outbox WHERE id > ? "
                "ORDER BY id",
                place.id);
  while (tally.size() < most && entries.executeStep()) {
    place = {entries.Integer(0), entries.Integer(1)};
    const absl::StatusOr<std::string> bytes = Decompress(entries.Text(4), kMaxUnpackedBytes);
    internal::HourSummaries summaries;
    // A garbled entry must not hold up those behind it.
    if (!bytes.ok() || !summaries.ParseFromString(*bytes) || !CheckSummaries(summaries).ok()) {
      summaries.Clear();
      summaries.set_lost_flows(entries.Integer(2));
    }
    summaries.set_lost_flows(summaries.lost_flows() + entries.Integer(3));
    tally.Add(summaries);
  }
  return place;
}

void HistoryOutbox::RemoveThrough(int64_t id) {
  Query(db_, "DELETE FROM history_outbox WHERE id <= ?", id).exec();
}

int64_t HistoryOutbox::LastId() const {
  return Query(db_, "SELECT max(id) FROM history_outbox").OneInteger();
}

int64_t HistoryOutbox::Bytes() const {
  return Query(db_,
               "SELECT bytes_before + length(record) - "
               "(SELECT bytes_before FROM history_outbox ORDER BY id LIMIT 1) "
               "FROM history_outbox ORDER BY id DESC LIMIT 1")
      .OneInteger();
}

}  // namespace driftgate
