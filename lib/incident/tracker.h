#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "driftgate/internal/detection.pb.h"
#include "lib/incident/incident.h"
#include "lib/incident/options.h"

namespace driftgate {

// Gathers findings into incidents, by home host, and says when a SIEM is to hear of one. It has no
// clock, thread or file: reports go in, and alerts and changed incidents come out. A report that is
// added twice changes nothing. Not thread-safe.
class IncidentTracker {
 public:
  // With this many in memory, only a finding that needs a person opens another.
  static constexpr size_t kMaxTracked = 20'000;
  static constexpr int kMaxFindingsOfAKind = 12;
  // Further findings of a kind raise an alert only if they make the incident more severe.
  static constexpr int kAlertsOfAKind = 3;

  struct Change {
    v1::Incident incident;
    // Whether the tracker needs it after a restart.
    bool tracked;
  };

  // `tracked` are the incidents that were stored as such, and `last_id` is the highest id ever
  // used.
  explicit IncidentTracker(IncidentOptions options, std::vector<v1::Incident> tracked = {},
                           int64_t last_id = 0, Time now = {});

  void Configure(IncidentOptions options) { options_ = std::move(options); }

  // The report's kind must be one of Kinds(). `now` is the wall clock, which only Expire heeds.
  std::optional<v1::Alert> Add(const internal::Report& report, Time now = {});
  // Lets go of the incidents that need nobody and have had no news for a while, closing those that
  // are open.
  void Expire(Time now);

  // Null if it is not in memory.
  const v1::Incident* Find(int64_t id) const;
  // Takes an incident as a person has changed it, once that is stored.
  void Replace(v1::Incident incident, Time now);

  // Those that have changed since MarkStored, by id.
  std::vector<Change> Changes() const;
  void MarkStored();

  // Reports that opened no incident for lack of room.
  int64_t dropped_reports() const { return dropped_reports_; }

 private:
  struct Entry {
    v1::Incident incident;
    Time last_news;
  };

  // Null if there is no room.
  Entry* EntryFor(const internal::Report& report);
  Entry& Track(v1::Incident incident, Time now);
  void Retire(int64_t id);
  v1::Severity WithinBudget(const internal::Report& report, const v1::Incident& incident);

  IncidentOptions options_;
  int64_t last_id_;
  std::map<int64_t, Entry> entries_;
  std::multimap<std::string, int64_t> ids_by_host_;
  std::set<int64_t> changed_;
  std::map<int64_t, v1::Incident> retired_;
  // When the model alone has lately raised an incident.
  std::multiset<Time> raised_by_model_;
  int64_t dropped_reports_ = 0;
};

}  // namespace driftgate
