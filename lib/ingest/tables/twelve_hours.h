#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "lib/base/time.h"

namespace driftgate {

// Mends a column of times from a 12-hour clock that leaves out AM and PM, as in CICIDS2017. The
// order of the rows tells: when 12:50 is followed by 1:00 of the same day, that is 13:00.
class TwelveHourClock {
 public:
  // One time such as 13:00, 0:30 or 1:00 PM shows that the column needs no mending.
  void Observe(std::string_view cell);

  // What to add to `time`, which is `cell` as it was read: 0, 12 hours or, just after midnight,
  // -12 hours. Rows must come in their order.
  Duration Correction(std::string_view cell, Time time);

  // What the rows so far have shown, for a followed file's checkpoint.
  std::string State() const;
  void Resume(std::string_view state);

 private:
  bool ruled_out_ = false;
  // Of the row before, as corrected.
  std::optional<Time> previous_;
  int previous_hour_ = 0;
  // Positive while the rows have mostly come in order of time.
  int64_t order_ = 0;
};

// Whether a column's first `cells` could be from such a clock, with no run through noon to tell.
bool LeavesHalfOfDayOpen(std::span<const std::string_view> cells);

}  // namespace driftgate
