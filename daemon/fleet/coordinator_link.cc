#include "daemon/fleet/coordinator_link.h"

#include "lib/fleet/sensor_list.h"

#include <spdlog/spdlog.h>

#include "daemon/fleet/bundle_parts.h"
#include "daemon/fleet/indicator_delivery.h"

namespace driftgate {
namespace {

// A commit or a rollback is ordered within this time.
constexpr Duration kOrderInterval = std::chrono::milliseconds(500);
// What the bucket has lost, or been given by another, is put right within this time.
constexpr Duration kBucketCheckInterval = std::chrono::seconds(5);
// For as long as a sensor refuses it, the order is written anew this often.
constexpr Duration kReissueInterval = std::chrono::minutes(1);

std::set<std::string> DigestsIn(const internal::Order& order) {
  std::set<std::string> digests;
  for (const internal::BundleDigest& digest : order.bundles()) digests.insert(digest.sha256());
  for (const internal::IndicatorDigest& list : order.indicators()) digests.insert(list.sha256());
  return digests;
}

}  // namespace

CoordinatorLink::CoordinatorLink(const Settings& settings, SigningKey key, internal::Order last,
                                 const Lease& lease, Coordinator& coordinator,
                                 const FindingsReceiver& receive)
    : options_(settings.fleet),
      names_(options_.name),
      forget_after_(settings.loop.retention.max_age),
      key_(std::move(key)),
      lease_(lease),
      coordinator_(coordinator),
      writer_(options_.name, std::move(last), coordinator),
      maybe_uploaded_(DigestsIn(writer_.order())),
      rollout_options_(options_.rollout),
      windows_(Stream::kWindows, options_, lease, coordinator, receive),
      findings_(Stream::kFindings, options_, lease, coordinator, receive),
      flows_("keeping " + names_.FlowStream(), options_.nats, names_.CoordinatorClient(),
             std::bind_front(&CoordinatorLink::KeepFlowStream, this)),
      orders_("deploying", options_.nats, names_.CoordinatorClient(),
              std::bind_front(&CoordinatorLink::Open, this)) {}

absl::StatusOr<std::unique_ptr<CoordinatorLink>> CoordinatorLink::Start(
    const Settings& settings, const Lease& lease, Coordinator& coordinator,
    const FindingsReceiver& receive) {
  ASSIGN_OR_RETURN(SigningKey key, SigningKey::Load(settings.fleet.signing_key));
  internal::Order last;
  RETURN_IF_ERROR(coordinator.Read([&](const Tables& tables, const Controller&) {
    last = tables.orders.Last();
    return absl::OkStatus();
  }));
  return std::unique_ptr<CoordinatorLink>(
      new CoordinatorLink(settings, std::move(key), std::move(last), lease, coordinator, receive));
}

absl::StatusOr<NatsWorker::Step> CoordinatorLink::Open(Nats& nats) {
  ASSIGN_OR_RETURN(const NatsBucket bucket, nats.CreateBucket(names_.Bucket(), options_.replicas));
  ASSIGN_OR_RETURN(const NatsSubscription reports,
                   nats.Subscribe(names_.ReportSubject(FleetNames::kAny)));
  ASSIGN_OR_RETURN(const std::optional<NatsBucket::Entry> found, bucket.Get(FleetNames::kOrderKey));
  TrustedKeys own;
  RETURN_IF_ERROR(own.Add(key_.PublicPem()));
  if (found) writer_.NoteRevision(own.Verify(found->value).value_or(internal::Order()).revision());
  DistrustBucket();
  return [this, bucket, reports](const std::stop_token&) -> absl::Status {
    if (lease_.held()) {
      RETURN_IF_ERROR(KeepOrder(bucket));
    } else {
      DistrustBucket();
    }
    return HearReports(reports);
  };
}

// Apart from the orders, which must not wait for a stream that many fleets never use.
absl::StatusOr<NatsWorker::Step> CoordinatorLink::KeepFlowStream(Nats& nats) const {
  return [this, &nats](const std::stop_token& stop) {
    RETURN_IF_ERROR(
        nats.CreateQueue(names_.FlowStream(), names_.FlowSubject(FleetNames::kAny), options_));
    PauseFor(kBucketCheckInterval, stop);
    return absl::OkStatus();
  };
}

void CoordinatorLink::DistrustBucket() {
  published_.clear();
  uploaded_.clear();
}

absl::Status CoordinatorLink::HearReports(const NatsSubscription& reports) {
  const auto due = std::chrono::steady_clock::now() + kOrderInterval;
  for (Duration left = kOrderInterval; left > Duration();
       left = std::chrono::floor<Duration>(due - std::chrono::steady_clock::now())) {
    ASSIGN_OR_RETURN(const std::optional<NatsMessage> report, reports.Next(left));
    if (!report) break;
    const std::string sensor = SensorOfSubject(report->subject());
    const absl::StatusOr<std::string> refusal = roster_.Hear(sensor, report->data(), WallTime());
    if (!refusal.ok()) spdlog::debug("{}", MessageOf(refusal.status()));
    if (!refusal.ok() || refusal->empty() || !lease_.held()) continue;
    // If the fault is in the bucket, writing it all again mends it.
    DistrustBucket();
    RETURN_IF_ERROR(coordinator_.Announce(fmt::format("sensor {} refused {}", sensor, *refusal)));
  }
  return absl::OkStatus();
}

absl::Status CoordinatorLink::KeepOrder(const NatsBucket& bucket) {
  std::unique_lock lock(mutex_);
  const RolloutOptions options = rollout_options_;
  lock.unlock();
  const Time now = WallTime();
  const Contacts contacts = roster_.contacts();
  ASSIGN_OR_RETURN(const bool changed, writer_.Update(contacts, options, now));
  const auto refuses = [&](const auto& entry) {
    return entry.second.IsRecent(now) && !entry.second.report.refusal().empty();
  };
  if (std::chrono::steady_clock::now() - issued_ >= kReissueInterval &&
      std::ranges::any_of(contacts, refuses))
    DistrustBucket();

  const internal::Order& order = writer_.order();
  lock.lock();
  canaries_ = {order.canaries().begin(), order.canaries().end()};
  rollout_.reset();
  if (order.has_canary_deployment()) {
    rollout_.emplace().set_version(order.canary_deployment().incumbent_version());
    rollout_->set_previous_version(order.deployment().incumbent_version());
    rollout_->set_waiting_for(writer_.waiting_for());
  }
  lock.unlock();

  if (changed || published_.empty()) return Publish(bucket);
  if (std::chrono::steady_clock::now() - checked_ < kBucketCheckInterval) return absl::OkStatus();
  checked_ = std::chrono::steady_clock::now();
  ASSIGN_OR_RETURN(const std::optional<NatsBucket::Entry> entry, bucket.Get(FleetNames::kOrderKey));
  if (entry && entry->value == published_) return absl::OkStatus();
  spdlog::warn("the bucket {} does not hold the deployment that was written to it",
               names_.Bucket());
  DistrustBucket();
  return absl::OkStatus();
}

absl::Status CoordinatorLink::Publish(const NatsBucket& bucket) {
  const internal::Order& order = writer_.Reissue(WallTime());
  for (const internal::BundleDigest& digest : order.bundles()) {
    if (uploaded_.contains(digest.sha256())) continue;
    maybe_uploaded_.insert(digest.sha256());
    RETURN_IF_ERROR(UploadBundle(bucket, digest.sha256(), writer_.BundleOf(digest)));
  }
  for (const internal::IndicatorDigest& list : order.indicators()) {
    if (uploaded_.contains(list.sha256())) continue;
    maybe_uploaded_.insert(list.sha256());
    RETURN_IF_ERROR(UploadIndicators(bucket, list.sha256(), coordinator_));
  }
  published_ = key_.Sign(order);
  issued_ = checked_ = std::chrono::steady_clock::now();
  RETURN_IF_ERROR(bucket.Put(FleetNames::kOrderKey, published_));
  uploaded_ = DigestsIn(order);
  for (const std::string& digest : maybe_uploaded_) {
    if (!uploaded_.contains(digest)) RETURN_IF_ERROR(PurgeBundle(bucket, digest));
  }
  maybe_uploaded_ = uploaded_;
  return absl::OkStatus();
}

void CoordinatorLink::SetRolloutOptions(const RolloutOptions& options) {
  const std::lock_guard lock(mutex_);
  rollout_options_ = options;
}

int64_t CoordinatorLink::Activity() const {
  uint64_t flows = 0;
  for (const auto& [name, contact] : roster_.contacts()) flows += contact.report.flows();
  return static_cast<int64_t>(flows);
}

absl::Status CoordinatorLink::Describe(Time now, v1::DaemonStatus& status) {
  std::map<std::string, v1::SensorStatus> sensors;
  RETURN_IF_ERROR(coordinator_.Read([&](const Tables& tables, const Controller&) {
    for (const internal::SensorRecord& record : tables.sensors.List()) {
      v1::SensorStatus& sensor = sensors[record.name()];
      *sensor.mutable_received() = record.received();
      *sensor.mutable_last_contact_time() = record.last_time();
      if (record.trigger().has_last_reading())
        *sensor.mutable_drift() = record.trigger().last_reading();
    }
    return absl::OkStatus();
  }));
  for (const auto& [name, contact] : roster_.contacts()) {
    if (now - contact.time > forget_after_) continue;
    v1::SensorStatus& sensor = sensors[name];
    sensor.set_in_contact(contact.IsRecent(now));
    *sensor.mutable_last_contact_time() = ToProto(contact.time);
    *sensor.mutable_report() = contact.report;
  }

  v1::FleetStatus& fleet = *status.mutable_fleet();
  fleet.set_name(options_.name);
  for (const std::string& problem : {lease_.problem(), orders_.problem(), windows_.problem(),
                                     findings_.problem(), flows_.problem()}) {
    if (fleet.problem().empty()) fleet.set_problem(problem);
  }
  const std::lock_guard lock(mutex_);
  if (rollout_) *fleet.mutable_rollout() = *rollout_;
  for (auto& [name, sensor] : sensors) {
    sensor.set_name(name);
    sensor.set_canary(canaries_.contains(name));
    *fleet.add_sensors() = std::move(sensor);
  }
  SumUpSensors(fleet);
  return absl::OkStatus();
}

}  // namespace driftgate
