#include "lib/incident/tracker.h"

#include <algorithm>

#include <absl/strings/str_join.h>

#include "lib/detect/detector.h"

namespace driftgate {
namespace {

constexpr size_t kRememberedModelIncidents = 1024;

bool IsSame(const v1::Finding& one, const v1::Finding& other) {
  return one.id() == other.id() && one.sensor() == other.sensor();
}

bool Has(const v1::Incident& incident, const v1::Finding& finding) {
  return std::ranges::any_of(incident.findings(), std::bind_front(IsSame, std::cref(finding)));
}

// Whether whoever dismissed the incident has seen as much as this.
bool WasDismissedWith(const v1::Incident& incident, const v1::Finding& finding) {
  const bool together = FindKind(finding.kind()).value()->dismissed_together;
  return std::ranges::any_of(incident.findings(), [&](const v1::Finding& known) {
    return (IsSame(known, finding) || (together && known.kind() == finding.kind())) &&
           finding.severity() <= std::max(known.severity(), v1::SEVERITY_LOW);
  });
}

// Returns the severity that the finding had before, or nothing if there is no room for it.
std::optional<v1::Severity> Merge(const v1::Finding& finding, v1::Incident& incident) {
  v1::Finding* weakest = nullptr;
  int of_its_kind = 0;
  for (v1::Finding& known : *incident.mutable_findings()) {
    if (IsSame(known, finding)) {
      const v1::Severity before = known.severity();
      // It keeps the summary that says why it is as severe as it is.
      if (finding.severity() >= before) known = finding;
      known.set_flows(finding.flows());
      *known.mutable_last_seen() = finding.last_seen();
      return before;
    }
    if (known.kind() != finding.kind()) continue;
    ++of_its_kind;
    if (weakest == nullptr || known.severity() <= weakest->severity()) weakest = &known;
  }
  if (of_its_kind < IncidentTracker::kMaxFindingsOfAKind) {
    *incident.add_findings() = finding;
  } else if (weakest->severity() < finding.severity()) {
    *weakest = finding;
  } else {
    return std::nullopt;
  }
  return v1::SEVERITY_UNSPECIFIED;
}

// A model may have learnt from the behaviours, and an analyst may have read them.
bool IsOwnOpinion(const v1::Finding& finding) {
  return finding.kind() != kModelKind && finding.kind() != kAnswerKind;
}

// Two kinds that each need a person confirm each other, and so do two lesser ones about one peer.
v1::Severity SeverityOf(const v1::Incident& incident) {
  v1::Severity worst = incident.severity();
  for (const v1::Finding& one : incident.findings()) {
    worst = std::max(worst, one.severity());
    if (one.severity() < v1::SEVERITY_LOW || !IsOwnOpinion(one)) continue;
    for (const v1::Finding& other : incident.findings()) {
      if (other.kind() == one.kind() || !IsOwnOpinion(other)) continue;
      const v1::Severity both = std::min(one.severity(), other.severity());
      if (both >= v1::SEVERITY_MEDIUM) return v1::SEVERITY_HIGH;
      if (both == v1::SEVERITY_LOW && one.has_peer() && one.peer() == other.peer() &&
          one.port() == other.port())
        worst = std::max(worst, v1::SEVERITY_MEDIUM);
    }
  }
  return worst;
}

// Puts the worst finding first, and says what it is and what else there is.
void Summarize(v1::Incident& incident) {
  auto& findings = *incident.mutable_findings();
  const auto rank = [](const v1::Finding* finding) {
    return std::tuple(-finding->severity(), FromProto(finding->first_seen()),
                      std::string_view(finding->id()), std::string_view(finding->sensor()));
  };
  std::sort(
      findings.pointer_begin(), findings.pointer_end(),
      [&](const v1::Finding* one, const v1::Finding* other) { return rank(one) < rank(other); });
  std::vector<std::string> others;
  for (const v1::Finding& finding : findings) {
    if (finding.kind() != findings[0].kind() && finding.severity() > v1::SEVERITY_INFO &&
        std::ranges::count(others, finding.kind()) == 0)
      others.push_back(finding.kind());
  }
  incident.set_summary(findings[0].summary() +
                       (others.empty() ? "" : " Also: " + absl::StrJoin(others, ", ") + "."));
}

v1::Alert MakeAlert(const internal::Report& report, const v1::Finding& finding,
                    const v1::Incident& incident, v1::IncidentChange change) {
  v1::Alert alert = report.example();
  alert.set_grouping(alert.flow().dest_ip() == incident.host() ? v1::GROUPING_DESTINATION
                                                               : v1::GROUPING_SOURCE);
  alert.set_flows(finding.flows());
  *alert.mutable_start() = finding.first_seen();
  *alert.mutable_end() = finding.last_seen();
  alert.set_sensor(finding.sensor());
  v1::IncidentNews& news = *alert.mutable_incident();
  news.set_id(incident.id());
  news.set_host(incident.host());
  if (incident.has_host_name()) news.set_host_name(incident.host_name());
  news.set_severity(incident.severity());
  news.set_change(change);
  *news.mutable_time() = report.time();
  *news.mutable_finding() = finding;
  return alert;
}

// That an analyst calls an activity an attack is no news if another finding has said so.
bool OnlyRepeats(const v1::Finding& finding, const v1::Incident& incident) {
  return finding.kind() == kAnswerKind && !Has(incident, finding) &&
         std::ranges::any_of(incident.findings(), [&](const v1::Finding& known) {
           return known.severity() >= v1::SEVERITY_MEDIUM &&
                  known.evidence().activity_id() == finding.evidence().activity_id();
         });
}

}  // namespace

IncidentTracker::IncidentTracker(IncidentOptions options, std::vector<v1::Incident> tracked,
                                 int64_t last_id, Time now)
    : options_(std::move(options)), last_id_(last_id) {
  for (v1::Incident& incident : tracked) {
    if (incident.has_raised() && incident.findings(0).kind() == kModelKind)
      raised_by_model_.insert(FromProto(incident.raised()));
    Track(std::move(incident), now);
  }
}

std::optional<v1::Alert> IncidentTracker::Add(const internal::Report& report, Time now) {
  Entry* const entry = EntryFor(report);
  if (entry == nullptr) {
    ++dropped_reports_;
    return std::nullopt;
  }
  if (OnlyRepeats(report.finding(), entry->incident)) return std::nullopt;
  entry->last_news = now;
  v1::Incident& incident = entry->incident;
  changed_.insert(incident.id());
  if (!report.host_name().empty()) incident.set_host_name(report.host_name());
  v1::Finding finding = report.finding();
  finding.set_severity(WithinBudget(report, incident));
  if (const std::string_view technique = FindKind(finding.kind()).value()->technique;
      !technique.empty())
    finding.set_technique(std::string(technique));
  if (FromProto(finding.last_seen()) > FromProto(incident.last_seen()))
    *incident.mutable_last_seen() = finding.last_seen();
  const std::optional<v1::Severity> finding_before = Merge(finding, incident);
  if (!finding_before) return std::nullopt;
  Summarize(incident);
  if (finding.severity() <= *finding_before || !IsActive(incident)) return std::nullopt;

  const v1::Severity before = incident.severity();
  incident.set_severity(SeverityOf(incident));
  if (NeedsPerson(incident) && !incident.has_raised()) *incident.mutable_raised() = report.time();
  const v1::Severity least = ParseSeverity(options_.alert_severity).value();
  if (incident.severity() < least) return std::nullopt;
  if (before < least) return MakeAlert(report, finding, incident, v1::INCIDENT_CHANGE_OPENED);
  if (incident.severity() > before)
    return MakeAlert(report, finding, incident, v1::INCIDENT_CHANGE_ESCALATED);
  const auto alike = std::ranges::count_if(incident.findings(), [&](const v1::Finding& known) {
    return known.kind() == finding.kind() && known.severity() >= finding.severity();
  });
  if (finding.severity() < std::min(least, v1::SEVERITY_LOW) || alike > kAlertsOfAKind)
    return std::nullopt;
  return MakeAlert(report, finding, incident, v1::INCIDENT_CHANGE_FINDING);
}

IncidentTracker::Entry* IncidentTracker::EntryFor(const internal::Report& report) {
  const v1::Finding& finding = report.finding();
  Entry* active = nullptr;
  for (auto [at, end] = ids_by_host_.equal_range(report.host()); at != end; ++at) {
    Entry& entry = entries_.at(at->second);
    // An analyst's word that it is an attack is later than any dismissal, which answers too.
    if (entry.incident.state() == v1::INCIDENT_STATE_DISMISSED && finding.kind() != kAnswerKind &&
        WasDismissedWith(entry.incident, finding))
      return &entry;
    if (IsActive(entry.incident) && (active == nullptr || !Has(active->incident, finding)))
      active = &entry;
  }
  if (active != nullptr) {
    const Duration silence = FromProto(report.time()) - FromProto(active->incident.last_seen());
    if (NeedsPerson(active->incident) || silence <= options_.quiet) return active;
    Retire(active->incident.id());
  }
  if (entries_.size() >= kMaxTracked) {
    if (finding.severity() < v1::SEVERITY_MEDIUM) return nullptr;
    Retire(std::ranges::min_element(entries_, {}, [](const auto& entry) {
             return UrgencyOf(entry.second.incident);
           })->first);
  }
  v1::Incident incident;
  incident.set_id(++last_id_);
  incident.set_host(report.host());
  incident.set_state(v1::INCIDENT_STATE_OPEN);
  *incident.mutable_opened() = report.time();
  return &Track(std::move(incident), {});
}

v1::Severity IncidentTracker::WithinBudget(const internal::Report& report,
                                           const v1::Incident& incident) {
  const v1::Severity wanted = report.finding().severity();
  if (report.finding().kind() != kModelKind || wanted < v1::SEVERITY_MEDIUM ||
      incident.severity() >= v1::SEVERITY_MEDIUM)
    return wanted;
  // By the day in UTC, so that the outcome does not depend on which flow is reported.
  const Time time = FromProto(report.time());
  const auto day = std::chrono::floor<std::chrono::days>(time);
  if (std::distance(raised_by_model_.lower_bound(day),
                    raised_by_model_.lower_bound(day + std::chrono::days(1))) >=
      options_.model_incidents_per_day)
    return v1::SEVERITY_LOW;
  if (raised_by_model_.size() >= kRememberedModelIncidents)
    raised_by_model_.erase(raised_by_model_.begin());
  raised_by_model_.insert(time);
  return wanted;
}

void IncidentTracker::Expire(Time now) {
  std::vector<int64_t> quiet;
  for (const auto& [id, entry] : entries_) {
    if (!NeedsPerson(entry.incident) && now - entry.last_news > options_.quiet) quiet.push_back(id);
  }
  for (const int64_t id : quiet) Retire(id);
}

IncidentTracker::Entry& IncidentTracker::Track(v1::Incident incident, Time now) {
  const int64_t id = incident.id();
  if (!entries_.contains(id)) ids_by_host_.emplace(incident.host(), id);
  retired_.erase(id);
  return entries_[id] = {std::move(incident), now};
}

void IncidentTracker::Retire(int64_t id) {
  v1::Incident incident = std::move(entries_.extract(id).mapped().incident);
  auto indexed = ids_by_host_.lower_bound(incident.host());
  while (indexed->second != id) ++indexed;
  ids_by_host_.erase(indexed);
  changed_.erase(id);
  if (IsActive(incident) && !NeedsPerson(incident)) incident.set_state(v1::INCIDENT_STATE_CLOSED);
  // They pile up only while the store cannot be written.
  if (retired_.size() < kMaxTracked) retired_[id] = std::move(incident);
}

const v1::Incident* IncidentTracker::Find(int64_t id) const {
  if (const auto found = entries_.find(id); found != entries_.end()) return &found->second.incident;
  const auto retired = retired_.find(id);
  return retired == retired_.end() ? nullptr : &retired->second;
}

void IncidentTracker::Replace(v1::Incident incident, Time now) { Track(std::move(incident), now); }

std::vector<IncidentTracker::Change> IncidentTracker::Changes() const {
  std::vector<Change> changes;
  for (const int64_t id : changed_) changes.push_back({entries_.at(id).incident, true});
  for (const auto& [id, incident] : retired_) changes.push_back({incident, false});
  std::ranges::sort(changes, {}, [](const Change& change) { return change.incident.id(); });
  return changes;
}

void IncidentTracker::MarkStored() {
  changed_.clear();
  retired_.clear();
}

}  // namespace driftgate
