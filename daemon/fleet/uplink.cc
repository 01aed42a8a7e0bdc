#include "daemon/fleet/uplink.h"

#include "lib/fleet/parcel.h"

namespace driftgate {
namespace {

constexpr int kMaxUnspooledReports = 16'384;
constexpr Duration kLastSending = std::chrono::seconds(2);

}  // namespace

void Uplink::DropStrangers(const std::string& sensor, SpoolTable& spool) {
  const auto is_own = [&](const SpooledParcel& parcel) {
    return parcel.stream == Stream::kWindows ? UnpackWindow(parcel.bytes, sensor).ok()
                                             : UnpackFindings(parcel.bytes, sensor).ok();
  };
  for (auto first = spool.First(); first && !is_own(*first); first = spool.First())
    spool.DropFirst();
}

Uplink::Uplink(const FleetOptions& options, Coordinator& keeper)
    : options_(options),
      names_(options.name),
      keeper_(keeper),
      worker_("sending windows", options.nats, names_.SensorClient(options.sensor),
              [this](Nats& nats) -> NatsWorker::Step {
                return std::bind_front(&Uplink::SendFirst, this, std::ref(nats));
              }) {}

Uplink::~Uplink() {
  if (!problem().empty()) return;
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, kLastSending, [this] { return sent_ == spooled_; });
}

absl::Status Uplink::Add(Checkpoint& checkpoint, const Coordinator::Writer& first,
                         Durability durability) {
  std::vector<SpooledParcel> parcels;
  for (internal::Window& window : checkpoint.windows)
    parcels.push_back({Stream::kWindows, window.flows(), PackWindow(std::move(window))});
  internal::Findings findings = std::exchange(unspooled_reports_, {});
  findings.MergeFrom(checkpoint.findings);
  // An activity that goes on is sampled again, so the spool's room is better spent on the rest.
  if (!problem().empty()) findings.clear_samples();
  for (const internal::Findings& part : SplitFindings(findings))
    parcels.push_back({Stream::kFindings, part.alerts_size(), PackFindings(part)});
  const auto spool = [&](Tables& tables) {
    for (const SpooledParcel& parcel : parcels)
      tables.spool.Push(parcel, options_.spool_megabytes << 20);
    return first(tables);
  };
  const absl::Status stored = keeper_.Write(spool, durability);
  if (!stored.ok() && findings.reports_size() <= kMaxUnspooledReports)
    unspooled_reports_.mutable_reports()->Swap(findings.mutable_reports());
  const std::lock_guard lock(mutex_);
  for (const SpooledParcel& parcel : parcels) {
    if (!stored.ok()) CountAsLost(parcel, unspooled_);
  }
  ++spooled_;
  changed_.notify_all();
  return stored;
}

absl::Status Uplink::SendFirst(Nats& nats, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (!changed_.wait_for(lock, stop, std::chrono::seconds(1), [this] { return sent_ != spooled_; }))
    return absl::OkStatus();
  const int64_t spooled = spooled_;
  lock.unlock();

  std::optional<SpooledParcel> first;
  RETURN_IF_ERROR(keeper_.Read([&](const Tables& tables, const Controller&) {
    first = tables.spool.First();
    return absl::OkStatus();
  }));
  if (!first) {
    lock.lock();
    sent_ = spooled;
    changed_.notify_all();
    return absl::OkStatus();
  }
  // After a failure from here on it is sent again, and the coordinator passes over the copy.
  RETURN_IF_ERROR(nats.Store(names_.Subject(first->stream, options_.sensor), first->bytes));
  return keeper_.Write([](Tables& tables) {
    tables.spool.PopFirst();
    return absl::OkStatus();
  });
}

v1::SpoolStatus Uplink::Describe() {
  v1::SpoolStatus status;
  // The daemon's status tells of a store that cannot be read.
  keeper_
      .Read([&](const Tables& tables, const Controller&) {
        status = tables.spool.Status();
        return absl::OkStatus();
      })
      .IgnoreError();
  const std::lock_guard lock(mutex_);
  status.set_lost_windows(status.lost_windows() + unspooled_.lost_windows());
  status.set_lost_flows(status.lost_flows() + unspooled_.lost_flows());
  status.set_lost_alerts(status.lost_alerts() + unspooled_.lost_alerts());
  return status;
}

}  // namespace driftgate
