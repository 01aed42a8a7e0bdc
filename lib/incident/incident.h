#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include "driftgate/v1/incident.pb.h"
#include "lib/base/status.h"
#include "lib/base/time.h"

namespace driftgate {

// "medium" and "dismissed", in any letter case.
absl::StatusOr<v1::Severity> ParseSeverity(std::string_view text);
absl::StatusOr<v1::IncidentState> ParseIncidentState(std::string_view text);

inline absl::Status NoSuchIncident(int64_t id) {
  return NotFound("there is no incident {}; `driftgate incidents` lists them", id);
}

inline bool IsActive(const v1::Incident& incident) {
  return incident.state() == v1::INCIDENT_STATE_OPEN ||
         incident.state() == v1::INCIDENT_STATE_CONFIRMED;
}

inline bool NeedsPerson(const v1::Incident& incident) {
  return IsActive(incident) && incident.severity() >= v1::SEVERITY_MEDIUM;
}

// Lists begin with the greatest.
inline auto UrgencyOf(const v1::Incident& incident) {
  return std::tuple(IsActive(incident), incident.severity(), FromProto(incident.last_seen()),
                    incident.id());
}

// What a person does to an incident. With neither a state nor an owner, it only adds a note.
struct IncidentAction {
  std::string author;
  std::optional<v1::IncidentState> state;
  // Empty for nobody.
  std::optional<std::string> owner;
  std::string note;
};

// Records the action among the incident's notes, and returns what was done, for the event log.
absl::StatusOr<std::string> Apply(const IncidentAction& action, Time now, v1::Incident& incident);

// "10.0.0.5", or with its name in `network.assets`, "10.0.0.5 (files)". For an incident, its news
// or an activity.
std::string HostWords(const auto& message) {
  return message.host() + (message.has_host_name() ? " (" + message.host_name() + ")" : "");
}

}  // namespace driftgate
