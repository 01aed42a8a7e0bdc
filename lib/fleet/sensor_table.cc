#include "lib/fleet/sensor_table.h"

#include "lib/store/sql.h"

namespace driftgate {

absl::StatusOr<internal::SensorRecord> SensorTable::Find(const std::string& name) const {
  if (auto known = Query(db_, "SELECT record FROM sensors WHERE name = ?", name)
                       .One<internal::SensorRecord>())
    return *std::move(known);
  if (Query(db_, "SELECT count(*) FROM sensors").OneInteger() >= kMaxSensors)
    return FailedPrecondition("the fleet is at its limit of {} sensors", kMaxSensors);
  internal::SensorRecord record;
  record.set_name(name);
  return record;
}

void SensorTable::Put(internal::SensorRecord record, Time now) {
  *record.mutable_last_time() = ToProto(now);
  Query(db_, "REPLACE INTO sensors VALUES (?, ?, ?)", record.name(), SteadyTime(db_, now), record)
      .exec();
}

std::vector<internal::SensorRecord> SensorTable::List() const {
  return Query(db_, "SELECT record FROM sensors ORDER BY name").All<internal::SensorRecord>();
}

int SensorTable::CountSince(Time time) const {
  return static_cast<int>(
      Query(db_, "SELECT count(*) FROM sensors WHERE last_time >= ?", SteadyTime(db_, time))
          .OneInteger());
}

void SensorTable::Forget(Time before) {
  const Time time = SteadyTime(db_, before);
  Query(
      db_,
      "DELETE FROM sensor_references WHERE name IN (SELECT name FROM sensors WHERE last_time < ?)",
      time)
      .exec();
  Query(db_, "DELETE FROM sensors WHERE last_time < ?", time).exec();
}

void SensorTable::PruneReceipts(int64_t count) {
  Query(db_,
        "DELETE FROM receipts WHERE (run, stream) IN "
        "(SELECT run, stream FROM receipts ORDER BY sequence DESC LIMIT -1 OFFSET ?)",
        count)
      .exec();
}

std::optional<internal::Baseline> SensorTable::Reference(const std::string& name) const {
  return Query(db_, "SELECT baseline FROM sensor_references WHERE name = ?", name)
      .One<internal::Baseline>();
}

void SensorTable::PutReference(const std::string& name, const internal::Baseline& reference) {
  Query(db_, "REPLACE INTO sensor_references VALUES (?, ?)", name, reference).exec();
}

void SensorTable::DropReferences() { Query(db_, "DELETE FROM sensor_references").exec(); }

absl::StatusOr<int64_t> SensorTable::NoteArrival(const std::string& run, Stream stream,
                                                 int64_t first, int64_t last) {
  const auto number = static_cast<int64_t>(stream);
  const int64_t through =
      Query(db_, "SELECT through FROM receipts WHERE run = ? AND stream = ?", run, number)
          .OneInteger();
  if (first <= through) return absl::AlreadyExistsError("it has come before");
  Query(db_, "REPLACE INTO receipts SELECT ?, ?, ?, ifnull(max(sequence), 0) + 1 FROM receipts",
        run, number, last)
      .exec();
  return first - through - 1;
}

}  // namespace driftgate
