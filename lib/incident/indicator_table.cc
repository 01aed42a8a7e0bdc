#include "lib/incident/indicator_table.h"

#include <set>

#include "lib/base/codec.h"
#include "lib/detect/detector.h"
#include "lib/store/sql.h"

namespace driftgate {
namespace {

constexpr int64_t kEndedListsKept = 200;
constexpr int kIncidentsNamed = 20;

void CountIncident(const v1::Incident& incident, v1::IndicatorMatches& matches) {
  matches.set_incidents(matches.incidents() + 1);
  if (incident.state() == v1::INCIDENT_STATE_CONFIRMED)
    matches.set_confirmed(matches.confirmed() + 1);
  if (incident.state() == v1::INCIDENT_STATE_DISMISSED)
    matches.set_dismissed(matches.dismissed() + 1);
  if (matches.incident_ids_size() < kIncidentsNamed) matches.add_incident_ids(incident.id());
}

}  // namespace

void IndicatorTable::Put(v1::IndicatorList& list, const std::string& packed) {
  list.set_id(Query(db_, R"sql(
      SELECT coalesce((SELECT id FROM indicator_lists WHERE source = ?), max(id) + 1, 1)
      FROM indicator_lists)sql",
                    list.source())
                  .OneInteger());
  list.set_in_force(true);
  Query(db_, "REPLACE INTO indicator_lists VALUES (?, ?, ?, ?, ?)", list.id(), list.source(), list,
        Blob{Sha256(packed)}, Blob{packed})
      .exec();
  Query(db_, R"sql(
      DELETE FROM indicator_lists WHERE id IN (
        SELECT id FROM indicator_lists WHERE sha256 = x'' ORDER BY id DESC LIMIT -1 OFFSET ?))sql",
        kEndedListsKept)
      .exec();
}

void IndicatorTable::End(v1::IndicatorList& list, Time time) {
  list.set_in_force(false);
  *list.mutable_expire_time() = ToProto(std::min(time, FromProto(list.expire_time())));
  Query(db_, "UPDATE indicator_lists SET list = ?, sha256 = x'', indicators = x'' WHERE id = ?",
        list, list.id())
      .exec();
}

std::vector<IndicatorTable::Held> IndicatorTable::InForce() const {
  std::vector<Held> held;
  Query rows(db_, R"sql(
      SELECT list, sha256, length(indicators) FROM indicator_lists WHERE sha256 != x''
      ORDER BY id)sql");
  while (rows.executeStep())
    held.push_back({rows.Parse<v1::IndicatorList>(0), rows.Text(1), rows.Integer(2)});
  return held;
}

std::optional<std::string> IndicatorTable::Packed(const std::string& sha256) const {
  Query query(db_, "SELECT indicators FROM indicator_lists WHERE sha256 = ?", Blob{sha256});
  return query.executeStep() ? std::optional(query.Text(0)) : std::nullopt;
}

std::vector<v1::IndicatorList> IndicatorTable::List(int64_t before, int limit) const {
  return Query(db_, "SELECT list FROM indicator_lists WHERE id < ? ORDER BY id DESC LIMIT ?",
               before, limit)
      .All<v1::IndicatorList>();
}

std::map<std::string, v1::IndicatorMatches> IndicatorTable::Matches() const {
  std::map<std::string, v1::IndicatorMatches> by_source;
  // The search for the kind's name only spares parsing the other incidents.
  Query rows(db_, "SELECT incident FROM incidents WHERE instr(incident, ?) ORDER BY id DESC",
             Blob{kIndicatorKindName});
  while (rows.executeStep()) {
    const auto incident = rows.Parse<v1::Incident>(0);
    std::set<std::string> counted;
    for (const v1::Finding& finding : incident.findings()) {
      if (!finding.has_indicator_source()) continue;
      v1::IndicatorMatches& matches = by_source[finding.indicator_source()];
      matches.set_findings(matches.findings() + 1);
      matches.set_flows(matches.flows() + finding.flows());
      if (FromProto(finding.last_seen()) > FromProto(matches.last_seen()))
        *matches.mutable_last_seen() = finding.last_seen();
      if (finding.severity() >= v1::SEVERITY_MEDIUM &&
          counted.insert(finding.indicator_source()).second)
        CountIncident(incident, matches);
    }
  }
  return by_source;
}

}  // namespace driftgate
