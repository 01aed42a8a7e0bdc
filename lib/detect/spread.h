#pragma once

#include <cstdint>

#include "lib/activity/connection.h"
#include "lib/activity/distinct_count.h"
#include "lib/activity/period.h"

namespace driftgate {

// How widely one client's attempts fail and succeed: over addresses in a sweep, over ports in a
// port scan. A scanner guesses and so mostly fails, where other clients know whom to ask (Jung,
// Paxson, Berger and Balakrishnan, 2004). Ten minutes show a fast scan among other traffic, and
// three days a slow one.
class Spread {
 public:
  struct Targets {
    void Fields(auto& field) { field(failed, answered, flows); }

    DistinctCount failed;
    DistinctCount answered;
    int64_t flows = 0;
  };

  // `is_scan(targets, slow)` is asked until it first says yes. Returns whether a scan is under way.
  bool Add(const Connection& flow, const auto& target, bool failed, auto is_scan) {
    if (scanning_ && std::chrono::abs(flow.start - last_seen_) > kSlow) *this = Spread();
    if (scanning_) {
      Count(target, failed, scan_);
      if (failed) last_seen_ = std::max(last_seen_, flow.start);
      return true;
    }
    Count(target, failed, fast_.At(flow.start, kFast));
    Count(target, failed, slow_.At(flow.start, kSlow));
    if (!failed) return false;
    const bool is_fast = is_scan(fast_.counts, false);
    if (!is_fast && !is_scan(slow_.counts, true)) return false;
    const Period<Targets> found = is_fast ? fast_ : slow_;
    *this = Spread();
    scanning_ = true;
    scan_ = found.counts;
    first_seen_ = std::min(found.start, flow.start);
    last_seen_ = std::max(found.start, flow.start);
    return true;
  }

  // Of the scan that is under way.
  const Targets& scan() const { return scan_; }
  Time first_seen() const { return first_seen_; }
  Time last_seen() const { return last_seen_; }

  void Fields(auto& field) { field(fast_, slow_, scanning_, scan_, first_seen_, last_seen_); }

 private:
  static constexpr Duration kFast = std::chrono::minutes(10);
  static constexpr Duration kSlow = std::chrono::days(3);

  static void Count(const auto& target, bool failed, Targets& targets) {
    (failed ? targets.failed : targets.answered).Add(target);
    ++targets.flows;
  }

  Period<Targets> fast_;
  Period<Targets> slow_;
  bool scanning_ = false;
  Targets scan_;
  Time first_seen_;
  Time last_seen_;
};

}  // namespace driftgate
