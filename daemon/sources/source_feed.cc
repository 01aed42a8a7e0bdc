#include "daemon/sources/source_feed.h"

#include "daemon/sources/pause.h"
#include "lib/sensor/lanes.h"

namespace driftgate {
namespace {

// A batch is scored once it is this large or this old.
constexpr size_t kFeedBatchFlows = 1024;
constexpr Duration kFeedBatchAge = std::chrono::milliseconds(50);
constexpr Duration kRetryInterval = std::chrono::seconds(1);
// After a crash, a followed log is read again from up to this far back.
constexpr Duration kCheckpointInterval = std::chrono::seconds(5);

}  // namespace

void HostStage::Fill(FlowBatch& batch, ReasonCounts& adjusted) {
  const std::lock_guard lock(mutex_);
  if (!context_) context_.emplace(options_, adjusted_);
  // The context counts in one place, so that place is lent to the caller for the batch.
  std::swap(adjusted_, adjusted);
  context_->Fill(batch);
  std::swap(adjusted_, adjusted);
}

SourceFeed::SourceFeed(SourcePlan plan, const Settings& settings, Sensor& sensor, HostStage& hosts)
    : plan_(std::move(plan)),
      sensor_(sensor),
      hosts_(hosts),
      health_(plan_.kind, plan_.name, settings.sources.silent_after),
      checkpoint_(settings.daemon.state_dir, plan_.kind, plan_.identity) {
  TryToOpen();
  thread_ = std::jthread([this](const std::stop_token& stop) { Run(stop); });
}

void SourceFeed::Run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    const bool working = (source_ || TryToOpen()) && FeedUntilCheckpoint(stop);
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
  const absl::StatusOr<std::string> saved = checkpoint_.Load();
  // To read some flows twice is better than to read none.
  if (!absl::IsDataLoss(saved.status())) RETURN_IF_ERROR(saved.status());
  ASSIGN_OR_RETURN(source_, plan_.open(schema, saved.value_or(""), report_));
  if (!saved.ok()) report_.warnings.push_back(MessageOf(saved.status()) + "; starting afresh");
  has_hosts_ = HasHostContext(schema);
  return absl::OkStatus();
}

bool SourceFeed::FeedUntilCheckpoint(const std::stop_token& stop) {
  const auto checkpoint_due = [this] { return Clock::now() - saved_ >= kCheckpointInterval; };
  absl::Status status;
  Feed([&](FlowBatch& flows) {
    if (!status.ok() || stop.stop_requested() || checkpoint_due()) return false;
    status = Gather(flows);
    // A server that is back may have no flow to show it by.
    if (std::exchange(cut_off_, absl::IsUnavailable(status)) && status.ok())
      health_.Opened(WallTime());
    return true;
  });
  if (!status.ok()) health_.Failed(status);
  // Only now has every flow that the checkpoint covers been scored.
  if (checkpoint_due()) SaveCheckpoint();
  return status.ok();
}

absl::Status SourceFeed::Gather(FlowBatch& flows) {
  const Clock::time_point due = Clock::now() + kFeedBatchAge;
  for (Duration left = kFeedBatchAge; left > Duration() && flows.size() < kFeedBatchFlows;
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
    return !flows.empty();
  });
  if (!status.ok()) health_.Failed(status);
  SaveCheckpoint();
}

void SourceFeed::Feed(const std::function<bool(FlowBatch&)>& fill) {
  const auto take = [&](SourceBatch& batch) {
    batch.flows.Reset(*sensor_.schema());
    for (bool more = true; more && batch.flows.empty();) {
      more = fill(batch.flows);
      if (has_hosts_ && !batch.flows.empty()) hosts_.Fill(batch.flows, report_.adjusted);
      health_.Reported(report_);
    }
    if (batch.flows.empty()) return false;
    batch.models = sensor_.deployment();
    return true;
  };
  RunInLanes<SourceBatch>(
      LanesPerStream(), take, [](SourceBatch& batch) { batch.Score(); },
      [this](SourceBatch& batch) { batch.Record(sensor_, health_); });
}

void SourceFeed::SaveCheckpoint() {
  saved_ = Clock::now();
  const absl::Status saved = checkpoint_.Save(source_->Checkpoint());
  if (saved.ok()) return;
  if (report_.adjusted.Add("checkpoint_not_saved"))
    report_.warnings.push_back(MessageOf(saved) + "; a restart would go on from an older place");
  health_.Reported(report_);
}

}  // namespace driftgate
