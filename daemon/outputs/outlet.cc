#include "daemon/outputs/outlet.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <utility>

#include <spdlog/spdlog.h>

#include "lib/base/text.h"
#include "lib/base/time.h"

namespace driftgate {

class Outlet::Queue {
 public:
  Queue(std::unique_ptr<Destination> destination, std::string name, const std::string& path)
      : destination_(std::move(destination)) {
    status_.set_name(std::move(name));
    status_.set_path(ValidUtf8(path));
  }

  void Push(std::string text, int64_t number) {
    const std::lock_guard lock(mutex_);
    if (bytes_ + text.size() > kMaxQueuedBytes) return status_.set_dropped(status_.dropped() + 1);
    bytes_ += text.size();
    if (waiting_.empty()) retry_now_ = true;
    waiting_.push_back({std::move(text), number});
    changed_.notify_all();
  }

  void Skip(int64_t number) {
    const std::lock_guard lock(mutex_);
    (waiting_.empty() ? written_through_ : waiting_.back().number) = number;
  }

  void CountDropped(int64_t count) {
    const std::lock_guard lock(mutex_);
    status_.set_dropped(status_.dropped() + count);
    spdlog::warn("{}: {} left the store before being sent", status_.name(),
                 Counted(count, "alert"));
  }

  void RetryNow() {
    const std::lock_guard lock(mutex_);
    retry_now_ = true;
    changed_.notify_all();
  }

  void Drain() {
    std::unique_lock lock(mutex_);
    for (int failures = 0; !abandoned_;) {
      retry_now_ = false;
      const absl::Status result = waiting_.empty() ? Open(lock) : WriteFirst(lock);
      if (abandoned_ || (closing_ && !result.ok())) break;
      Note(result);
      changed_.notify_all();
      failures = result.ok() ? 0 : std::min(failures + 1, 100);
      if (result.ok()) {
        changed_.wait(lock, [&] { return closing_ || !waiting_.empty(); });
      } else {
        changed_.wait_for(lock, destination_->Pause(failures),
                          [&] { return closing_ || retry_now_; });
      }
      if (closing_ && waiting_.empty()) break;
    }
    drained_ = true;
    changed_.notify_all();
  }

  void Flush(std::chrono::steady_clock::time_point deadline) {
    std::unique_lock lock(mutex_);
    changed_.wait_until(lock, deadline,
                        [&] { return waiting_.empty() || !status_.problem().empty(); });
  }

  int64_t written_through() const {
    const std::lock_guard lock(mutex_);
    return written_through_;
  }

  // Whether Drain has returned.
  bool Close() {
    std::unique_lock lock(mutex_);
    closing_ = true;
    destination_->Cancel();
    changed_.notify_all();
    abandoned_ = !changed_.wait_for(lock, kGrace, [&] { return drained_; });
    if (!waiting_.empty())
      spdlog::warn("{}: {} not written", status_.name(), Counted(std::ssize(waiting_), "line"));
    return drained_;
  }

  v1::OutputStatus Describe() const {
    const std::lock_guard lock(mutex_);
    v1::OutputStatus status = status_;
    status.set_queued(std::ssize(waiting_));
    return status;
  }

 private:
  struct Message {
    std::string text;
    int64_t number = 0;
    bool done = false;
  };
  using Lock = std::unique_lock<std::mutex>;

  // So that a wrong path or address shows before the first alert is due.
  absl::Status Open(Lock& lock) {
    lock.unlock();
    absl::Status result = destination_->Open();
    lock.lock();
    return result;
  }

  // Adding to a deque moves nothing that is in it, so `message` outlasts the unlocking.
  absl::Status Write(Message& message, Lock& lock) {
    lock.unlock();
    absl::Status result = destination_->Write(message.text);
    lock.lock();
    message.done = result.ok();
    if (result.ok()) status_.set_written(status_.written() + 1);
    return result;
  }

  absl::Status WriteFirst(Lock& lock) {
    absl::Status result = Write(waiting_.front(), lock);
    if (absl::IsInvalidArgument(result)) result = GetPastFirst(result, lock);
    for (; !waiting_.empty() && waiting_.front().done; waiting_.pop_front()) {
      bytes_ -= waiting_.front().text.size();
      written_through_ = std::max(written_through_, waiting_.front().number);
    }
    return result;
  }

  // A receiver that refuses everything is down, and its messages must wait. One that refuses only
  // the first, as a filter in front of it may, must not lose all the others to that.
  absl::Status GetPastFirst(const absl::Status& refusal, Lock& lock) {
    Message& first = waiting_.front();
    Message& newest = *std::find_if(waiting_.rbegin(), waiting_.rend(),
                                    [](const Message& message) { return !message.done; });
    if (&newest == &first || !Write(newest, lock).ok()) return refusal;
    absl::Status again = Write(first, lock);
    if (!absl::IsInvalidArgument(again)) return again;
    first.done = true;
    status_.set_dropped(status_.dropped() + 1);
    Note(again);
    spdlog::warn("{}: dropped an alert that the receiver refuses though it takes others",
                 status_.name());
    return absl::OkStatus();
  }

  void Note(const absl::Status& result) {
    const std::string problem = ValidUtf8(MessageOf(result));
    if (!result.ok()) {
      status_.set_last_problem(problem);
      *status_.mutable_last_problem_time() = ToProto(WallTime());
    }
    if (problem == status_.problem()) return;
    status_.set_problem(problem);
    spdlog::warn("{}: {}", status_.name(), result.ok() ? "it works again" : problem);
  }

  const std::unique_ptr<Destination> destination_;
  // Guards all that follows.
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  v1::OutputStatus status_;
  std::deque<Message> waiting_;
  int64_t written_through_ = 0;
  size_t bytes_ = 0;
  bool retry_now_ = false;
  bool closing_ = false;
  bool drained_ = false;
  bool abandoned_ = false;
};

Outlet::Outlet(std::unique_ptr<Destination> destination, std::string name, const std::string& path)
    : queue_(std::make_shared<Queue>(std::move(destination), std::move(name), path)),
      thread_(&Queue::Drain, queue_) {}

Outlet::~Outlet() {
  if (queue_->Close()) {
    thread_.join();
  } else {
    thread_.detach();
  }
}

void Outlet::Write(std::string message, int64_t number) {
  queue_->Push(std::move(message), number);
}

void Outlet::Skip(int64_t number) { queue_->Skip(number); }

void Outlet::CountDropped(int64_t count) { queue_->CountDropped(count); }

int64_t Outlet::written_through() const { return queue_->written_through(); }

void Outlet::RetryNow() { queue_->RetryNow(); }

void Outlet::Flush(std::chrono::steady_clock::time_point deadline) { queue_->Flush(deadline); }

v1::OutputStatus Outlet::Describe() const { return queue_->Describe(); }

}  // namespace driftgate
