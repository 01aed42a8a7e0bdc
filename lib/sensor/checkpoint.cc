#include "lib/sensor/checkpoint.h"

#include "lib/base/codec.h"
#include "lib/store/sql.h"

namespace driftgate {
namespace {

std::string Unpacked(const std::string& frame) {
  constexpr size_t kMaxBytes = 256 << 20;
  absl::StatusOr<std::string> bytes = Decompress(frame, kMaxBytes);
  if (!bytes.ok()) throw DamagedRecord("a stored checkpoint is garbled");
  return *std::move(bytes);
}

}  // namespace

void CheckpointTable::Put(const Checkpoint& checkpoint) {
  Query(db_, "REPLACE INTO checkpoints VALUES ('unfinished', ?)",
        Blob{Compress(checkpoint.unfinished.SerializeAsString())})
      .exec();
  for (const auto& [name, place] : checkpoint.places)
    Query(db_, "REPLACE INTO source_places VALUES (?, ?)", name, Blob{Compress(place)}).exec();
  if (checkpoint.whole) Query(db_, "DELETE FROM activity_records").exec();
  for (const std::string& record : checkpoint.records)
    Query(db_, "INSERT INTO activity_records (record) VALUES (?)", Blob{record}).exec();
}

internal::Unfinished CheckpointTable::Unfinished() const {
  Query stored(db_, "SELECT message FROM checkpoints WHERE name = 'unfinished'");
  return Query::ParseRecord<internal::Unfinished>(stored.executeStep() ? Unpacked(stored.Text(0))
                                                                       : "");
}

std::map<std::string, std::string> CheckpointTable::Places() const {
  std::map<std::string, std::string> places;
  for (Query rows(db_, "SELECT name, place FROM source_places"); rows.executeStep();)
    places[rows.Text(0)] = Unpacked(rows.Text(1));
  return places;
}

absl::Status CheckpointTable::ForEachRecord(
    const std::function<absl::Status(std::string_view)>& take) const {
  for (Query rows(db_, "SELECT record FROM activity_records ORDER BY id"); rows.executeStep();)
    RETURN_IF_ERROR(take(rows.Text(0)));
  return absl::OkStatus();
}

}  // namespace driftgate
