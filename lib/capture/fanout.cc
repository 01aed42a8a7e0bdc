#include "lib/capture/fanout.h"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

namespace driftgate {
namespace {

class Fanout final : public LiveSource {
 public:
  Fanout(const v1::FeatureSchema& schema, ReadReport& report)
      : schema_(schema), report_(report), gathered_(schema), in_hand_(schema) {}

  absl::Status Open(int shares, const OpenShare& open) {
    while (std::ssize(shares_) < shares) {
      Share& share = shares_.emplace_back();
      ASSIGN_OR_RETURN(share.source, open(share.report));
    }
    running_ = shares;
    for (Share& share : shares_)
      threads_.emplace_back([this, &share](const std::stop_token& stop) { Run(share, stop); });
    return absl::OkStatus();
  }

  absl::Status Poll(FlowBatch& batch, size_t limit, Duration wait, Time /*now*/) override {
    std::unique_lock lock(mutex_);
    do {
      if (in_hand_.blank()) TakeGathered(lock, wait);
      lock.unlock();
      HandOn(batch, limit);
      lock.lock();
    } while (draining_ && !batch.full(limit) && (running_ > 0 || !gathered_.blank()));
    report_.TakeAll(gathered_report_);
    for (const Share& share : shares_) RETURN_IF_ERROR(share.status);
    return absl::OkStatus();
  }

  void Drain() override {
    const std::lock_guard lock(mutex_);
    draining_ = true;
    changed_.notify_all();
  }

 private:
  static constexpr size_t kPollFlows = 1024;
  // Beyond this the threads wait, and the kernel's buffers fill.
  static constexpr size_t kMostGathered = 4096;
  static constexpr Duration kPollWait = std::chrono::milliseconds(50);
  static constexpr Duration kRetryWait = std::chrono::seconds(1);

  struct Share {
    ReadReport report;
    std::unique_ptr<LiveSource> source;
    // Of its last poll. Guarded by `mutex_`.
    absl::Status status;
  };

  void Run(Share& share, const std::stop_token& stop) {
    FlowBatch polled;
    std::unique_lock lock(mutex_);
    while (!stop.stop_requested()) {
      const bool draining = draining_;
      lock.unlock();
      if (draining) share.source->Drain();
      polled.Reset(schema_);
      const absl::Status status = share.source->Poll(polled, kPollFlows, kPollWait, WallTime());
      lock.lock();
      share.status = status;
      gathered_report_.TakeAll(share.report);
      if (draining && polled.blank()) break;
      if (!polled.blank()) Gather(polled, lock, stop);
      if (!status.ok()) changed_.wait_for(lock, stop, kRetryWait, [this] { return draining_; });
    }
    --running_;
    changed_.notify_all();
  }

  void Gather(FlowBatch& polled, std::unique_lock<std::mutex>& lock, const std::stop_token& stop) {
    changed_.wait(lock, stop, [this] { return !gathered_.full(kMostGathered); });
    for (Sighting& sighting : polled.sightings()) gathered_.Note(std::move(sighting.what));
    for (size_t row = 0; row < polled.size(); ++row) gathered_.Copy(gathered_.size(), polled, row);
    if (gathered_.full(kPollFlows)) changed_.notify_all();
  }

  void TakeGathered(std::unique_lock<std::mutex>& lock, Duration wait) {
    const auto is_ready = [this] { return gathered_.full(kPollFlows) || running_ == 0; };
    if (draining_) {
      changed_.wait(lock, is_ready);
    } else {
      changed_.wait_for(lock, wait, is_ready);
    }
    std::swap(gathered_, in_hand_);
    changed_.notify_all();
  }

  // The names go first, since a lookup and the flow that it names may fall to different shares.
  void HandOn(FlowBatch& batch, size_t limit) {
    for (; next_name_ < in_hand_.sightings().size(); ++next_name_) {
      if (batch.full(limit)) return;
      batch.Note(std::move(in_hand_.sightings()[next_name_].what));
    }
    for (; next_flow_ < in_hand_.size(); ++next_flow_) {
      if (batch.full(limit)) return;
      batch.Copy(batch.size(), in_hand_, next_flow_);
    }
    in_hand_.Reset(schema_);
    next_name_ = next_flow_ = 0;
  }

  const v1::FeatureSchema schema_;
  ReadReport& report_;
  std::deque<Share> shares_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  FlowBatch gathered_;
  ReadReport gathered_report_;
  int running_ = 0;
  bool draining_ = false;

  // For the thread that polls.
  FlowBatch in_hand_;
  size_t next_name_ = 0;
  size_t next_flow_ = 0;
  // Last, so that they have ended before the rest is destroyed.
  std::vector<std::jthread> threads_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<LiveSource>> OpenFanout(int shares, const OpenShare& open,
                                                       const v1::FeatureSchema& schema,
                                                       ReadReport& report) {
  auto fanout = std::make_unique<Fanout>(schema, report);
  RETURN_IF_ERROR(fanout->Open(shares, open));
  return fanout;
}

}  // namespace driftgate
