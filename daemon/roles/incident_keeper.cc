#include "daemon/roles/incident_keeper.h"

#include <spdlog/spdlog.h>

#include "lib/fleet/arrivals.h"

namespace driftgate {
namespace {

constexpr Duration kExpiryInterval = std::chrono::hours(1);

}  // namespace

absl::StatusOr<std::unique_ptr<IncidentKeeper>> IncidentKeeper::Start(
    const IncidentOptions& options, Coordinator& coordinator, Outputs& outputs) {
  std::unique_ptr<IncidentKeeper> keeper;
  RETURN_IF_ERROR(coordinator.Read([&](const Tables& tables, const Controller&) {
    IncidentTracker tracker(options, tables.incidents.Tracked(), tables.incidents.LastId(),
                            WallTime());
    keeper.reset(new IncidentKeeper(std::move(tracker), coordinator, outputs));
    keeper->last_alert_ = tables.alerts.LastId();
    keeper->places_ = tables.alerts.OutputPlaces();
    return absl::OkStatus();
  }));
  keeper->Configure(options);
  return keeper;
}

IncidentKeeper::~IncidentKeeper() {
  const std::lock_guard lock(mutex_);
  try {
    FeedOutputs();
    outputs_.Flush();
    StorePlaces();
  } catch (const std::exception& error) {
    spdlog::error("the last alerts wait for the next start: {}", error.what());
  }
}

void IncidentKeeper::Configure(const IncidentOptions& options) {
  const std::lock_guard lock(mutex_);
  tracker_.Configure(options);
  outputs_.ResumeAlerts(places_, last_alert_);
  StorePlaces();
  FeedOutputs();
}

absl::Status IncidentKeeper::Add(const internal::Findings& findings, const Transaction& transaction,
                                 bool comes_again) {
  const std::lock_guard lock(mutex_);
  const Time now = WallTime();
  std::optional<std::vector<v1::Alert>> news;
  const auto track = [&] {
    news.emplace();
    for (const internal::Report& report : findings.reports()) {
      if (std::optional<v1::Alert> alert = tracker_.Add(report, now))
        news->push_back(*std::move(alert));
    }
  };
  int64_t last_alert = 0;
  const absl::Status status = transaction([&](Tables& tables) {
    track();
    StoreChanges(tables);
    for (v1::Alert alert : findings.alerts()) tables.alerts.Add(alert, now);
    for (v1::Alert alert : *news) tables.alerts.Add(alert, now);
    last_alert = tables.alerts.LastId();
    return absl::OkStatus();
  });
  if (status.ok()) {
    tracker_.MarkStored();
    alerts_ += last_alert - std::exchange(last_alert_, last_alert);
    FeedOutputs();
    return status;
  }
  if (!news && !comes_again) track();
  // The tracker will not raise these again.
  std::vector<v1::Alert> unstored = std::move(news).value_or(std::vector<v1::Alert>());
  if (!comes_again)
    unstored.insert(unstored.end(), findings.alerts().begin(), findings.alerts().end());
  for (const v1::Alert& alert : unstored) outputs_.Write(alert);
  alerts_ += std::ssize(unstored);
  return status;
}

absl::Status IncidentKeeper::Receive(internal::Findings& findings, const std::string& sensor) {
  const auto transaction = [&](const Coordinator::Writer& write) {
    return coordinator_.Relabel([&](Tables& tables, const Controller& controller, Time now) {
      RETURN_IF_ERROR(
          AdmitFindings(findings, sensor, controller.schema(), tables, tables.sensors, now));
      return write(tables);
    });
  };
  return Add(findings, transaction, /*comes_again=*/true);
}

absl::StatusOr<v1::Incident> IncidentKeeper::Act(int64_t id, const IncidentAction& action) {
  const std::lock_guard lock(mutex_);
  std::optional<v1::Incident> incident;
  const auto change = [&](Tables& tables, Time now) -> absl::StatusOr<std::string> {
    const v1::Incident* const tracked = tracker_.Find(id);
    incident = tracked != nullptr ? *tracked : tables.incidents.Find(id);
    if (!incident) return NoSuchIncident(id);
    ASSIGN_OR_RETURN(std::string did, Apply(action, now, *incident));
    tables.incidents.Put(*incident, /*tracked=*/true);
    return did;
  };
  v1::Actor actor;
  actor.set_name(action.author);
  RETURN_IF_ERROR(coordinator_.Record(actor, change));
  tracker_.Replace(*incident, WallTime());
  return *std::move(incident);
}

void IncidentKeeper::Tick(Time now) {
  const std::lock_guard lock(mutex_);
  FeedOutputs();
  StorePlaces();
  if (std::chrono::abs(now - expired_) < kExpiryInterval) return;
  expired_ = now;
  tracker_.Expire(now);
  const absl::Status stored = coordinator_.Write([&](Tables& tables) {
    StoreChanges(tables);
    return absl::OkStatus();
  });
  if (stored.ok()) tracker_.MarkStored();
}

void IncidentKeeper::StoreChanges(Tables& tables) const {
  for (const IncidentTracker::Change& change : tracker_.Changes())
    tables.incidents.Put(change.incident, change.tracked);
}

void IncidentKeeper::FeedOutputs() {
  outputs_.FeedAlerts(last_alert_, [&](int64_t after, int limit) {
    std::vector<v1::Alert> alerts;
    // What cannot be read now is tried again at the next tick.
    coordinator_
        .Read([&](const Tables& tables, const Controller&) {
          alerts = tables.alerts.After(after, limit);
          return absl::OkStatus();
        })
        .IgnoreError();
    return alerts;
  });
}

void IncidentKeeper::StorePlaces() {
  const std::map<std::string, int64_t> places = outputs_.AlertPlaces();
  if (places == places_) return;
  const absl::Status stored = coordinator_.Write([&](Tables& tables) {
    tables.alerts.SetOutputPlaces(places);
    return absl::OkStatus();
  });
  if (stored.ok()) places_ = places;
}

}  // namespace driftgate
