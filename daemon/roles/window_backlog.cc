#include "daemon/roles/window_backlog.h"

#include "lib/store/store.h"

namespace driftgate {
namespace {

// An attempt runs every window through the controller, and fails only at its end. The pause after
// one leaves the thread to other work for most of the time.
constexpr int kPausePerAttempt = 4;

}  // namespace

void WindowBacklog::Add(internal::Window window) {
  windows_.push_back(std::make_shared<const internal::Window>(std::move(window)));
}

absl::Status WindowBacklog::Store(const std::function<absl::Status(std::vector<Event>)>& store) {
  if (const Clock::time_point began = Clock::now(); began >= retry_at_) {
    std::vector<Event> events;
    events.reserve(windows_.size());
    for (const auto& window : windows_) events.emplace_back(WindowClosed{window});
    failure_ = store(std::move(events));
    if (failure_.ok()) {
      windows_.clear();
      bytes_ = measured_ = 0;
      return failure_;
    }
    if (!windows_.empty()) retry_at_ = Clock::now() + kPausePerAttempt * (Clock::now() - began);
  }
  // What the store will never take must not hold up later windows.
  Trim(IsStoreFailure(failure_) ? kMaxBytes : 0);
  return failure_;
}

void WindowBacklog::Trim(size_t max_bytes) {
  for (; measured_ < windows_.size(); ++measured_) bytes_ += windows_[measured_]->ByteSizeLong();
  for (; bytes_ > max_bytes; windows_.pop_front()) {
    bytes_ -= windows_.front()->ByteSizeLong();
    --measured_;
    ++lost_;
  }
}

}  // namespace driftgate
