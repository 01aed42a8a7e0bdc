#include "lib/sensor/event_clock.h"

#include <algorithm>

namespace driftgate {

void EventClock::Observe(Time stamp) {
  const Time now = now_.value_or(stamp);
  Time next = std::max(now, stamp);
  if (stamp - now >= kLeap) {
    run_start_ = run_ > 0 ? std::min(run_start_, stamp) : stamp;
    run_ = std::max(run_, 0) + 1;
    if (run_ < kStampsToLeapForward) return;
    next = stamp - run_start_ < kLeap ? stamp : run_start_;
  } else if (now - stamp >= kLeap) {
    run_ = std::min(run_, 0) - 1;
    if (-run_ < kStampsToLeapBack) return;
    next = stamp;
  }
  run_ = 0;
  if (next < now) left_at_ = std::max(left_at_, now);
  const Time from = next - now >= kLeap ? std::max(now, left_at_) : now;
  elapsed_ += std::max(Duration(), next - from);
  now_ = next;
}

}  // namespace driftgate
