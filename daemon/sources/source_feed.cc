#include "daemon/sources/source_feed.h"

#include "daemon/sources/pause.h"
#include "daemon/sources/source_checkpoint.h"
#include "lib/base/enum_name.h"
#include "lib/base/lanes.h"
#include "lib/base/text.h"

namespace driftgate {
namespace {

// A batch is scored once it is this large or this old.
constexpr size_t kFeedBatchFlows = 1024;
constexpr Duration kFeedBatchAge = std::chrono::milliseconds(50);
constexpr Duration kRetryInterval = std::chrono::seconds(1);
// How often a source's place is noted while it gives no flows, and a collector's templates at all.
constexpr Duration kPlaceInterval = std::chrono::seconds(5);

}  // namespace

void HostStage::Fill(FlowBatch& batch, ReasonCounts& adjusted) {
  const std::lock_guard lock(mutex_);
  if (!context_) context_.emplace(options_, adjusted_);
  // The context counts in one place, so that place is lent to the caller for the batch.
  std::swap(adjusted_, adjusted);
  context_->Fill(batch);
  std::swap(adjusted_, adjusted);
}

SourceFeed::SourceFeed(SourcePlan plan, const Settings& settings, Sensor& sensor, HostStage& hosts,
                       Sync sync)
    : plan_(std::move(plan)),
      sensor_(sensor),
      hosts_(hosts),
      health_(plan_.kind, plan_.name, settings),
      sync_(std::move(sync)),
      state_dir_(settings.daemon.state_dir),
      name_(fmt::format("{} {}", EnumName(plan_.kind), ValidUtf8(plan_.identity))) {
  if (const auto saved = LoadPlace(); plan_.first_checkpoint && saved.ok() && saved->empty()) {
    sensor_.SetPlace(name_, plan_.first_checkpoint());
    // The daemon's status tells of a store that fails.
    sync_().IgnoreError();
  }
  TryToOpen();
  thread_ = std::jthread([this](const std::stop_token& stop) { Run(stop); });
}

void SourceFeed::Run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    const bool working = (source_ || TryToOpen()) && FeedUntilAcknowledgement(stop);
    if (!working) PauseFor(kRetryInterval, stop);
  }
  if (source_) Drain();
}

bool SourceFeed::TryToOpen() {
  if (sensor_.schema() == nullptr) {
    health_.Failed(absl::UnavailableError("it waits for the sensor's first deployment"));
    return false;
  }
  if (const absl::Status opened = Open(*sensor_.schema()); !opened.ok()) {
    health_.Failed(opened);
    return false;
  }
  health_.Opened(WallTime());
  health_.Reported(report_);
  return true;
}

absl::Status SourceFeed::Open(const v1::FeatureSchema& schema) {
  const absl::StatusOr<std::string> saved = LoadPlace();
  // To read some flows twice is better than to read none.
  if (!absl::IsDataLoss(saved.status())) RETURN_IF_ERROR(saved.status());
  ASSIGN_OR_RETURN(source_, plan_.open(schema, saved.value_or(""), report_));
  if (!saved.ok()) report_.warnings.push_back(MessageOf(saved.status()) + "; starting afresh");
  place_ = sensor_.PlaceOf(name_).value_or("");
  has_hosts_ = HasHostContext(schema);
  return absl::OkStatus();
}

absl::StatusOr<std::string> SourceFeed::LoadPlace() {
  const CheckpointFile file(state_dir_, plan_.kind, plan_.identity);
  std::optional<std::string> place = sensor_.PlaceOf(name_);
  if (!place) return file.Load();
  file.Remove();
  return *std::move(place);
}

bool SourceFeed::FeedUntilAcknowledgement(const std::stop_token& stop) {
  absl::Status status;
  Feed([&](FlowBatch& flows) {
    if (!status.ok() || stop.stop_requested() || source_->awaits_acknowledgement()) return false;
    status = Gather(flows);
    // A server that is back may have no flow to show it by.
    if (std::exchange(cut_off_, absl::IsUnavailable(status)) && status.ok())
      health_.Opened(WallTime());
    return true;
  });
  if (status.ok()) status = Acknowledge();
  if (!status.ok()) health_.Failed(status);
  return status.ok();
}

absl::Status SourceFeed::Acknowledge() {
  if (!source_->awaits_acknowledgement()) return absl::OkStatus();
  RETURN_IF_ERROR(sync_());
  return source_->Acknowledge();
}

absl::Status SourceFeed::Gather(FlowBatch& flows) {
  const Clock::time_point due = Clock::now() + kFeedBatchAge;
  for (Duration left = kFeedBatchAge;
       left > Duration() && !flows.full(kFeedBatchFlows) && !source_->awaits_acknowledgement();
       left = std::chrono::floor<Duration>(due - Clock::now())) {
    RETURN_IF_ERROR(source_->Poll(flows, kFeedBatchFlows, left, WallTime()));
  }
  return absl::OkStatus();
}

void SourceFeed::Drain() {
  source_->Drain();
  absl::Status status;
  Feed([&](FlowBatch& flows) {
    status.Update(source_->Poll(flows, kFeedBatchFlows, Duration(), WallTime()));
    return !flows.blank();
  });
  status.Update(Acknowledge());
  if (!status.ok()) health_.Failed(status);
}

void SourceFeed::Feed(const std::function<bool(FlowBatch&)>& fill) {
  const auto take = [&](SourceBatch& batch) {
    batch.flows.Reset(*sensor_.schema());
    batch.origin = {.source = name_};
    for (bool more = true; more && batch.flows.blank() && !batch.origin.place;) {
      more = fill(batch.flows);
      if (has_hosts_ && !batch.flows.empty()) hosts_.Fill(batch.flows, report_.adjusted);
      // A collector's flows cannot be read again, so its templates need not keep step with them.
      NotePlace(batch.origin,
                !more || (!batch.flows.blank() && plan_.kind != v1::SOURCE_KIND_NETFLOW));
      health_.Reported(report_);
    }
    if (batch.flows.blank() && !batch.origin.place) return false;
    batch.models = sensor_.deployment();
    return true;
  };
  Lanes().Run<SourceBatch>(
      take, [](SourceBatch& batch) { batch.Score(); },
      [this](SourceBatch& batch) { batch.Record(sensor_, health_); });
}

void SourceFeed::NotePlace(BatchOrigin& origin, bool at_once) {
  if (!at_once && Clock::now() - placed_ < kPlaceInterval) return;
  placed_ = Clock::now();
  std::string place = source_->Checkpoint();
  if (place != place_) origin.place = place_ = std::move(place);
}

}  // namespace driftgate
