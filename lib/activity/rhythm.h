#pragma once

#include <cstdint>
#include <vector>

#include "lib/activity/connection.h"

namespace driftgate {

// The timing and sizes of an activity's latest check-ins. A check-in is a connection that was
// answered, or several that began within a moment.
class Rhythm {
 public:
  enum class Timing : uint8_t {
    // As people or events would cause it: many short gaps and a few very long ones.
    kIrregular,
    // A timer with a random delay.
    kJittered,
    // A timer.
    kExact,
  };

  struct Summary {
    Timing timing = Timing::kIrregular;
    // The median gap, where a burst of check-ins counts as one.
    Duration gap{};
    // Whether the jitter is plain to see: over many check-ins, hardly a gap strays far. A few
    // irregular gaps can look jittered by chance.
    bool plainly_jittered = false;
    // Whether the client sends about the same number of bytes nearly every time.
    bool steady_sizes = false;
    // Whether connections are closed at once. A browser keeps its own open for a minute or more.
    bool brief = false;
  };

  // Fewer tell nothing of a rhythm.
  static constexpr int kFewestCheckIns = 8;

  // Returns whether the connection is a new check-in.
  bool Add(const Connection& flow);
  // Of all time.
  int64_t check_ins() const { return check_ins_; }
  // Needs kFewestCheckIns.
  Summary Summarize() const;
  // The seconds between the latest check-ins, from the earliest.
  std::vector<double> Gaps() const;

  void Fields(auto& field) { field(check_ins_, origin_, recent_); }

 private:
  static constexpr size_t kKept = 40;

  struct CheckIn {
    void Fields(auto& field) { field(tenths, bytes_up, brief); }

    // Of a second, after `origin_`.
    int32_t tenths = 0;
    uint32_t bytes_up = 0;
    bool brief = false;
  };

  int64_t check_ins_ = 0;
  Time origin_;
  // From the earliest.
  std::vector<CheckIn> recent_;
};

}  // namespace driftgate
