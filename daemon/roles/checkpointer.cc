#include "daemon/roles/checkpointer.h"

#include "lib/sensor/explanation.h"

namespace driftgate {
namespace {

constexpr Duration kCheckpointInterval = std::chrono::seconds(1);
// Records are replaced by a whole set once they have grown by twice its size, and by this.
constexpr size_t kLeastGrowthBytes = 1 << 20;
// Of the history, while the store fails.
constexpr size_t kMaxUnstoredSummaries = 1 << 15;

// An alert's id must never be given again, even after a power cut.
bool MayAlert(const internal::Findings& findings) {
  return !findings.alerts().empty() ||
         std::ranges::any_of(findings.reports(), [](const internal::Report& report) {
           return report.finding().severity() > v1::SEVERITY_INFO;
         });
}

}  // namespace

Checkpoint Checkpointer::Finishing(internal::Unfinished unfinished, const Sensor& sensor) {
  Checkpoint checkpoint;
  const v1::FeatureSchema* const schema = sensor.schema();
  if (unfinished.has_window() &&
      (schema == nullptr || RequireSameFeatures(unfinished.window().schema(), *schema).ok()))
    checkpoint.windows.push_back(std::move(*unfinished.mutable_window()));
  checkpoint.findings = std::move(*unfinished.mutable_findings());
  const VersionedModel incumbent = sensor.deployment().incumbent;
  for (v1::Alert& alert : *checkpoint.findings.mutable_alerts()) {
    if (!incumbent || alert.verdict().model_version() != incumbent.version) continue;
    for (v1::FeatureWeight& feature : Explain(*incumbent.model, alert.flow()))
      *alert.add_features() = std::move(feature);
  }
  return checkpoint;
}

Checkpointer::Checkpointer(Sensor& sensor, Keeper keeper)
    : sensor_(sensor), keeper_(std::move(keeper)), thread_([this](const std::stop_token& stop) {
        for (; !stop.stop_requested(); sensor_.AwaitNews(kCheckpointInterval, stop)) {
          // The coordinator reports a failing store itself.
          Store(Durability::kDeferred, /*last=*/false).IgnoreError();
        }
      }) {}

Checkpointer::~Checkpointer() {
  thread_.request_stop();
  thread_.join();
  Store(Durability::kSynced, /*last=*/true).IgnoreError();
}

absl::Status Checkpointer::Store(Durability durability, bool last) {
  const int64_t taken_before = taken_;
  const std::lock_guard lock(mutex_);
  // One that was taken after this call began has all that the caller waits for.
  if (durability == Durability::kSynced && !last && synced_ > taken_before) return absl::OkStatus();
  const int64_t number = ++taken_;
  // One of the first is whole, which replaces all that earlier runs left.
  const bool whole = failed_ || (whole_bytes_ == 0 && later_bytes_ > 0) ||
                     later_bytes_ > 2 * whole_bytes_ + kLeastGrowthBytes;
  const bool must_sync = durability == Durability::kSynced && unsynced_;
  std::optional<Checkpoint> checkpoint =
      sensor_.TakeCheckpoint({.whole = whole, .last = last, .always = must_sync}, WallTime());
  if (!checkpoint) return absl::OkStatus();
  if (MayAlert(checkpoint->findings)) durability = Durability::kSynced;
  if (whole) whole_bytes_ = later_bytes_ = 0;
  for (const std::string& record : checkpoint->records)
    (whole ? whole_bytes_ : later_bytes_) += record.size();
  const int64_t windows = std::ssize(checkpoint->windows);
  internal::Findings& findings = checkpoint->findings;
  if (unstored_.size() > 0) {
    unstored_.Add(findings.history());
    findings.clear_history();
    unstored_.MoveTo(*findings.mutable_history());
  }
  const absl::Status status = keeper_(*checkpoint, durability);
  failed_ = !status.ok();
  if (failed_) {
    unstored_.Add(findings.history());
    unstored_.Trim(kMaxUnstoredSummaries);
  }
  unsynced_ = durability != Durability::kSynced;
  if (!failed_ && !unsynced_) synced_ = number;
  const std::lock_guard progress(progress_mutex_);
  windows_done_ += windows;
  progress_.notify_all();
  return status;
}

void Checkpointer::AwaitWindows() {
  const int64_t closed = sensor_.windows();
  std::unique_lock lock(progress_mutex_);
  progress_.wait_for(lock, 2 * kCheckpointInterval, [&] { return windows_done_ >= closed; });
}

}  // namespace driftgate
