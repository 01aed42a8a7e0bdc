#include "daemon/fleet/sensor_link.h"

#include "daemon/sources/source_health.h"
#include "lib/fleet/roster.h"
#include "lib/fleet/sensor_list.h"

namespace driftgate {
namespace {

constexpr Duration kNoticeWait = std::chrono::milliseconds(250);
// In case a notice was missed.
constexpr Duration kPollInterval = std::chrono::seconds(5);

// So that a report stays within its limit.
std::string Abridged(const std::string& text) {
  return ValidUtf8(text.substr(0, Roster::kMaxReportBytes / 10));
}

void AddSources(const v1::DaemonStatus& status, v1::SensorReport& report) {
  for (const v1::SourceStatus& source : status.sources()) {
    report.set_flows_per_second(report.flows_per_second() + source.flows_per_second());
    if (source.has_lag_seconds())
      report.set_lag_seconds(std::max(report.lag_seconds(), source.lag_seconds()));
    if (report.problem().empty() && !source.problem().empty())
      report.set_problem(SourceLabel(source.kind(), source.name()) + ": " + source.problem());
  }
}

}  // namespace

SensorLink::SensorLink(const Settings& settings, TrustedKeys keys, internal::Order last,
                       Coordinator& keeper, Sensor& sensor)
    : options_(settings.fleet),
      names_(options_.name),
      sensor_(sensor),
      uplink_(options_, keeper),
      follower_(settings, std::move(keys), std::move(last), keeper, sensor) {}

absl::StatusOr<std::unique_ptr<SensorLink>> SensorLink::Start(const Settings& settings,
                                                              Coordinator& keeper, Sensor& sensor) {
  const FleetOptions& options = settings.fleet;
  ASSIGN_OR_RETURN(TrustedKeys keys, TrustedKeys::Load(options.trusted_keys));
  internal::Order last;
  RETURN_IF_ERROR(keeper.Write([&](Tables& tables) {
    last = tables.orders.Last();
    Uplink::DropStrangers(options.sensor, tables.spool);
    return absl::OkStatus();
  }));
  std::unique_ptr<SensorLink> link(
      new SensorLink(settings, std::move(keys), std::move(last), keeper, sensor));

  // NATS is asked before the disk, as the first features that a sensor takes hold until it stops.
  const std::string client = link->names_.SensorClient(options.sensor);
  const auto ask = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const std::unique_ptr<Nats> nats, Nats::Connect(options.nats, client));
    ASSIGN_OR_RETURN(const NatsBucket bucket, nats->OpenBucket(link->names_.Bucket()));
    return link->Poll(bucket);
  };
  ask().IgnoreError();  // The watcher meets the same failure, and reports it.
  link->follower_.FallBack();
  link->watcher_.emplace("watching for deployments", options.nats, client,
                         std::bind_front(&SensorLink::Watch, link.get()));
  return link;
}

absl::StatusOr<NatsWorker::Step> SensorLink::Watch(Nats& nats) {
  ASSIGN_OR_RETURN(const NatsBucket bucket, nats.OpenBucket(names_.Bucket()));
  // A watcher of libnats's would need a consumer on the server, and the right to create one.
  ASSIGN_OR_RETURN(const NatsSubscription notices,
                   nats.Subscribe(bucket.SubjectOf(FleetNames::kOrderKey)));
  RETURN_IF_ERROR(Poll(bucket));
  return [this, &nats, bucket, notices](const std::stop_token&) -> absl::Status {
    ASSIGN_OR_RETURN(const std::optional<NatsMessage> notice, notices.Next(kNoticeWait));
    if (notice) {
      polled_ = std::chrono::steady_clock::now();
      RETURN_IF_ERROR(follower_.Follow(std::string(notice->data()), bucket));
    } else if (follower_.is_unfinished() ||
               std::chrono::steady_clock::now() - polled_ >= kPollInterval) {
      RETURN_IF_ERROR(Poll(bucket));
    }
    return SendReport(nats);
  };
}

absl::Status SensorLink::Poll(const NatsBucket& bucket) {
  polled_ = std::chrono::steady_clock::now();
  ASSIGN_OR_RETURN(const std::optional<NatsBucket::Entry> entry, bucket.Get(FleetNames::kOrderKey));
  if (!entry) return NotFound("there is no deployment; has the coordinator been started?");
  return follower_.Follow(entry->value, bucket);
}

absl::Status SensorLink::SendReport(Nats& nats) {
  const auto now = std::chrono::steady_clock::now();
  std::unique_lock lock(mutex_);
  if (!unsent_ ||
      (now - reported_ < kReportInterval && unsent_->model_version() == version_reported_))
    return absl::OkStatus();
  reported_ = now;
  version_reported_ = unsent_->model_version();
  const std::string report = std::exchange(unsent_, std::nullopt)->SerializeAsString();
  lock.unlock();
  return nats.Publish(names_.ReportSubject(options_.sensor), report);
}

void SensorLink::Report(const v1::DaemonStatus& status) {
  const std::lock_guard lock(mutex_);
  unsent_ = status.fleet().sensors(0).report();
  if (unsent_->problem().empty() && !status.problems().empty())
    unsent_->set_problem(Abridged(status.problems(0).message()));
}

void SensorLink::Describe(v1::DaemonStatus& status) {
  // The rest is of a controller that has no work.
  status.clear_incidents();
  status.clear_policy();
  status.clear_monitor();
  status.clear_wait_seconds();
  if (std::optional<v1::ModelInfo> incumbent = follower_.incumbent()) {
    *status.mutable_incumbent() = *std::move(incumbent);
    status.mutable_incumbent()->set_serving(true);
  }
  status.set_state(status.has_incumbent() ? v1::DAEMON_STATE_SCORING : v1::DAEMON_STATE_NO_MODEL);
  status.set_waiting_for(status.has_incumbent() ? "the coordinator's next deployment"
                                                : "a model from the coordinator");

  v1::FleetStatus& fleet = *status.mutable_fleet();
  fleet.set_name(options_.name);
  const std::string unheard = watcher_->problem();
  const std::string unsent = uplink_.problem();
  fleet.set_problem(unheard.empty() ? unsent : unheard);
  v1::SensorStatus& own = *fleet.add_sensors();
  own.set_name(options_.sensor);
  own.set_in_contact(unheard.empty());

  v1::SensorReport& report = *own.mutable_report();
  report.set_release(status.release());
  report.set_run(sensor_.run());
  report.set_model_version(status.incumbent().version());
  for (const VersionedModel& shadow : sensor_.deployment().shadows)
    report.add_shadow_versions(shadow.version);
  report.set_flows(sensor_.flows());
  *report.mutable_spool() = uplink_.Describe();
  report.set_refusal(Abridged(follower_.refusal()));
  report.set_problem(status.store_error().empty() ? unsent : status.store_error());
  AddSources(status, report);
  report.set_problem(Abridged(report.problem()));
  SumUpSensors(fleet);
}

}  // namespace driftgate
