#include "lib/labels/budget.h"

#include <algorithm>
#include <limits>

namespace driftgate {
namespace {

// The standing queue spreads its share over the day: with 40 a day, it asks about 7 questions every
// six hours. Spent at once, the share would never cover the traffic of the other hours.
constexpr int kPartsOfDay = 4;
// With no budget it asks at most 10 questions a window, on average over the last 32 windows.
constexpr int64_t kUnbudgetedPerWindow = 10;
constexpr int64_t kWindowsSaved = 32;

// A third of the budget is reserved for probes, but never more than this many labels.
constexpr int64_t kMostKeptForProbes = 96;

int64_t StandingShare(int64_t allowance) { return allowance - allowance / 3; }

int64_t LeftOf(int64_t allowance, Claim claim, const RequestCounts& spent) {
  const int64_t left = allowance - spent.all;
  if (claim == Claim::kStanding)
    return std::clamp(StandingShare(allowance) - spent.standing, left - kMostKeptForProbes, left);
  if (claim == Claim::kProbation) return std::min(left, (allowance + 2) / 3 - spent.probes);
  return left;
}

}  // namespace

int64_t LabelBudget::Left(Claim claim, const RequestTable& requests, int64_t window,
                          Time now) const {
  int64_t left = std::numeric_limits<int64_t>::max();
  const auto limit = [&](int64_t most) { left = std::clamp<int64_t>(most, 0, left); };
  constexpr Duration kDay = std::chrono::days(1);
  if (per_day_ > 0) limit(LeftOf(per_day_, claim, requests.CountAfter(now - kDay)));
  if (per_window_ > 0) limit(LeftOf(per_window_, claim, requests.CountFromWindow(window)));
  if (released_) limit(LeftOf(*released_, claim, requests.CountFromWindow(0)));
  if (claim != Claim::kStanding) return left;

  if (per_day_ > 0) {
    limit((StandingShare(per_day_) + kPartsOfDay - 1) / kPartsOfDay -
          requests.CountAfter(now - kDay / kPartsOfDay).standing);
  } else if (per_window_ == 0 && !released_) {
    limit(kUnbudgetedPerWindow * std::min(window, kWindowsSaved) -
          requests.CountFromWindow(window - kWindowsSaved + 1).standing);
  }
  return left;
}

}  // namespace driftgate
