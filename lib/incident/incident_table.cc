#include "lib/incident/incident_table.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "lib/base/text.h"
#include "lib/flow/filter.h"
#include "lib/incident/incident.h"
#include "lib/store/sql.h"

namespace driftgate {
namespace {

// Of the 4 MiB of a message. One incident is far less than the rest.
constexpr size_t kIncidentPageBytes = 3 << 20;

// An incident's place in the list: see UrgencyOf.
using ListPlace = std::array<int64_t, 4>;

ListPlace PlaceInList(const v1::Incident& incident) {
  const auto [active, severity, last_seen, id] = UrgencyOf(incident);
  return {active ? 1 : 0, severity, last_seen.time_since_epoch().count(), id};
}

absl::StatusOr<ListPlace> ParseListPlace(const std::string& token) {
  ListPlace place{2};
  if (token.empty()) return place;
  const std::vector<std::string> parts = absl::StrSplit(token, '.');
  bool valid = parts.size() == place.size();
  for (size_t i = 0; valid && i < place.size(); ++i) valid = absl::SimpleAtoi(parts[i], &place[i]);
  if (!valid) return InvalidArgument("{} is not a page token that this list gave", Quote(token));
  return place;
}

}  // namespace

void IncidentTable::Put(const v1::Incident& incident, bool tracked) {
  const ListPlace place = PlaceInList(incident);
  Query(db_, "REPLACE INTO incidents VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", incident.id(),
        incident.host(), incident.state(), place[0], place[1], FromProto(incident.opened()),
        place[2], tracked ? 1 : 0, incident)
      .exec();
}

void IncidentTable::Prune(int64_t most) {
  Query(db_,
        "DELETE FROM incidents WHERE NOT tracked AND id <= (SELECT max(id) FROM incidents) - ?",
        most)
      .exec();
}

std::optional<v1::Incident> IncidentTable::Find(int64_t id) const {
  return Query(db_, "SELECT incident FROM incidents WHERE id = ?", id).One<v1::Incident>();
}

std::vector<v1::Incident> IncidentTable::Tracked() const {
  return Query(db_, "SELECT incident FROM incidents WHERE tracked ORDER BY id").All<v1::Incident>();
}

int64_t IncidentTable::LastId() const {
  return Query(db_, "SELECT max(id) FROM incidents").OneInteger();
}

absl::StatusOr<v1::ListIncidentsResponse> IncidentTable::List(
    const v1::ListIncidentsRequest& request, int size) const {
  ASSIGN_OR_RETURN(const ListPlace after, ParseListPlace(request.page_token()));
  FlowFilter filter;
  RETURN_IF_ERROR(filter.ReadTimes(request));
  std::optional<Network> hosts;
  if (!request.host().empty()) {
    ASSIGN_OR_RETURN(hosts, At("host", ParseNetwork(request.host())));
  }
  Query rows(db_, R"sql(
      SELECT host, incident FROM incidents
      WHERE (active, severity, last_seen, id) < (?, ?, ?, ?)
        AND severity >= ? AND ? IN (0, state) AND last_seen >= ? AND opened < ?
      ORDER BY active DESC, severity DESC, last_seen DESC, id DESC)sql",
             after[0], after[1], after[2], after[3], request.severity(), request.state(),
             filter.from.value_or(Time::min()), filter.until.value_or(Time::max()));
  v1::ListIncidentsResponse page;
  size_t bytes = 0;
  while (rows.executeStep()) {
    if (hosts && !hosts->Contains(IpAddress::Parse(rows.Text(0)).value_or(IpAddress()))) continue;
    if (page.incidents_size() == size || bytes >= kIncidentPageBytes) {
      page.set_next_page_token(absl::StrJoin(PlaceInList(*page.incidents().rbegin()), "."));
      break;
    }
    bytes += (*page.add_incidents() = rows.Parse<v1::Incident>(1)).ByteSizeLong();
  }
  return page;
}

v1::IncidentCounts IncidentTable::CountActive() const {
  const auto count = [&](v1::Severity severity) {
    return Query(db_, "SELECT count(*) FROM incidents WHERE active = 1 AND severity = ?", severity)
        .OneInteger();
  };
  v1::IncidentCounts counts;
  counts.set_info(count(v1::SEVERITY_INFO));
  counts.set_low(count(v1::SEVERITY_LOW));
  counts.set_medium(count(v1::SEVERITY_MEDIUM));
  counts.set_high(count(v1::SEVERITY_HIGH));
  return counts;
}

}  // namespace driftgate
