#pragma once

#include <optional>

#include "lib/base/time.h"

namespace driftgate {

// Tells how much event time has passed from stamps that are only roughly in order. It follows the
// latest stamp, but believes a leap, forward or back, only once the stamps that follow agree with
// it: one stray stamp changes nothing, and a source that starts over does not stop the clock.
class EventClock {
 public:
  // A stamp that is this far from the clock is a leap.
  static constexpr Duration kLeap = std::chrono::minutes(30);
  // So many in a row make it believed: few for a quiet link, more than a run of late flows.
  static constexpr int kStampsToLeapForward = 2;
  static constexpr int kStampsToLeapBack = 64;

  void Observe(Time stamp);

  // Where the stamps are now. Nothing before the first.
  std::optional<Time> now() const { return now_; }
  // It never goes back. A leap back adds nothing to it, and neither does a leap forward to where
  // the stamps have been, as when two clocks take turns.
  Duration elapsed() const { return elapsed_; }

 private:
  std::optional<Time> now_;
  Duration elapsed_{};
  // Where the stamps were before they leapt back, until they pass that again.
  Time left_at_;
  // The run of stamps that lie a leap ahead (counted up) or behind (counted down), and its
  // earliest.
  int run_ = 0;
  Time run_start_;
};

}  // namespace driftgate
