#include "lib/incident/alert_table.h"

#include "lib/store/sql.h"

namespace driftgate {

void AlertTable::Add(v1::Alert& alert, Time now) {
  alert.set_id(LastId() + 1);
  Query(db_, "INSERT INTO alerts VALUES (?, ?, ?, ?)", alert.id(), SteadyTime(db_, now),
        alert.verdict().flow_id(), alert)
      .exec();
}

std::vector<v1::Alert> AlertTable::List(int64_t before, int limit) const {
  return Query(db_, "SELECT alert FROM alerts WHERE id < ? ORDER BY id DESC LIMIT ?", before, limit)
      .All<v1::Alert>();
}

std::vector<v1::Alert> AlertTable::After(int64_t id, int limit) const {
  return Query(db_, "SELECT alert FROM alerts WHERE id > ? ORDER BY id LIMIT ?", id, limit)
      .All<v1::Alert>();
}

int64_t AlertTable::LastId() const {
  return Query(db_, "SELECT seq FROM sqlite_sequence WHERE name = 'alerts'").OneInteger();
}

std::map<std::string, int64_t> AlertTable::OutputPlaces() const {
  std::map<std::string, int64_t> places;
  for (Query rows(db_, "SELECT name, alert_id FROM output_places"); rows.executeStep();)
    places[rows.Text(0)] = rows.Integer(1);
  return places;
}

void AlertTable::SetOutputPlaces(const std::map<std::string, int64_t>& places) {
  Query(db_, "DELETE FROM output_places").exec();
  for (const auto& [name, id] : places)
    Query(db_, "INSERT INTO output_places VALUES (?, ?)", name, id).exec();
}

std::optional<v1::ScoredFlow> AlertTable::FlowOf(const std::string& flow_id) const {
  const auto alert = Query(db_, "SELECT alert FROM alerts WHERE flow_id = ?1 AND ?1 != ''", flow_id)
                         .One<v1::Alert>();
  if (!alert) return std::nullopt;
  v1::ScoredFlow scored;
  *scored.mutable_flow() = alert->flow();
  *scored.mutable_verdict() = alert->verdict();
  return scored;
}

void AlertTable::DropAll() { Query(db_, "DELETE FROM alerts").exec(); }

void AlertTable::Prune(const RetentionOptions& retention, Time now) {
  Query(db_,
        "DELETE FROM suppressions WHERE id <= (SELECT max(id) FROM suppressions) - ? "
        "AND expire_time <= ?",
        retention.history, now)
      .exec();
  KeepNewest(db_, "alerts", "id", retention.history);
  Query(db_, "DELETE FROM alerts WHERE store_time < ?", SteadyTime(db_, now) - retention.max_age)
      .exec();
}

void AlertTable::Put(v1::Suppression& suppression) {
  if (suppression.id() == 0)
    suppression.set_id(Query(db_, "SELECT max(id) FROM suppressions").OneInteger() + 1);
  Query(db_, "REPLACE INTO suppressions VALUES (?, ?, ?)", suppression.id(),
        FromProto(suppression.expire_time()), suppression)
      .exec();
}

std::vector<v1::Suppression> AlertTable::InForce(Time now, int64_t before, int limit) const {
  return Query(db_,
               "SELECT suppression FROM suppressions WHERE expire_time > ? AND id < ? "
               "ORDER BY id DESC LIMIT ?",
               now, before, limit)
      .All<v1::Suppression>();
}

}  // namespace driftgate
