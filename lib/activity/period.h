#pragma once

#include <algorithm>
#include <chrono>

#include "lib/base/time.h"

namespace driftgate {

// Counts that start afresh with the first flow that comes `length` after they began. A flow that is
// late joins the counts as they are, as logs are only roughly in order; one that is very late means
// that a clock was set back, and starts them afresh too.
template <typename Counts>
struct Period {
  Counts& At(Time time, Duration length) {
    constexpr Duration kVeryLate = std::chrono::hours(6);
    if (!begun || time - start >= length || start - time > std::max(length, kVeryLate))
      *this = {.begun = true, .start = time};
    return counts;
  }

  void Fields(auto& field) { field(begun, start, counts); }

  bool begun = false;
  Time start;
  Counts counts{};
};

}  // namespace driftgate
