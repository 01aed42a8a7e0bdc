#include "lib/activity/rhythm.h"

#include <algorithm>
#include <array>

#include <boost/container/static_vector.hpp>

namespace driftgate {
namespace {

using Tenths = std::chrono::duration<int64_t, std::deci>;
constexpr size_t kLongestSeries = 40;
using Series = boost::container::static_vector<int32_t, kLongestSeries>;

// Connections that begin within this are one check-in.
constexpr int64_t kMomentTenths = 15;
constexpr Duration kBrief = std::chrono::seconds(10);
// Beyond this, tenths of a second would overflow.
constexpr Duration kLongestSpan = std::chrono::days(3 * 365);

// Each value goes after as many as are smaller. For so few, counting with SIMD beats branching.
void Sort(Series& series) {
  std::array<int32_t, kLongestSeries> values;
  std::fill(std::ranges::copy(series, values.begin()).out, values.end(), INT32_MAX);
  std::array<uint8_t, kLongestSeries> ties{};
  for (size_t i = 0; i < series.size(); ++i) {
    int32_t smaller = 0;
#pragma GCC unroll 10
    for (const int32_t other : values) smaller += other < values[i] ? 1 : 0;
    series[smaller + ties[smaller]++] = values[i];
  }
}

int64_t Percentile(const Series& sorted, size_t percent) {
  return sorted[(sorted.size() - 1) * percent / 100];
}

// The gaps from each burst's start to the next one's. Within a burst, gaps are under `pause`.
Series GapsBetweenBursts(const Series& gaps, int64_t pause) {
  Series between;
  int32_t since = 0;
  for (const int32_t gap : gaps) {
    since += gap;
    if (gap >= pause) between.push_back(std::exchange(since, 0));
  }
  Sort(between);
  return between;
}

// Whether nearly all gaps are whole minutes: a timer that skips some turns, or takes turns among
// several addresses.
bool AreWholeMinutes(const Series& gaps) {
  const auto whole =
      std::ranges::count_if(gaps, [](int64_t gap) { return gap >= 570 && (gap + 30) % 600 <= 60; });
  return 4 * whole >= 3 * std::ssize(gaps);
}

// A timer's gaps have an upper bound, however much jitter it has. Of gaps between independent
// events, the 85th percentile is 2.7 times the median. The longest few may be sleep.
Rhythm::Timing TimingOf(const Series& sorted) {
  if (std::ssize(sorted) + 1 < Rhythm::kFewestCheckIns) return Rhythm::Timing::kIrregular;
  const int64_t median = Percentile(sorted, 50);
  const int64_t spread = Percentile(sorted, 75) - Percentile(sorted, 25);
  if (spread <= median / 25 + 2 || AreWholeMinutes(sorted)) return Rhythm::Timing::kExact;
  const bool bounded = 10 * Percentile(sorted, 85) <= 18 * median;
  return bounded && 10 * Percentile(sorted, 20) >= 3 * median ? Rhythm::Timing::kJittered
                                                              : Rhythm::Timing::kIrregular;
}

// Whether two thirds of the sizes lie within about a tenth of one value.
bool AreSteady(const Series& sorted) {
  const size_t run = (2 * sorted.size() + 2) / 3;
  for (size_t first = 0; first + run <= sorted.size(); ++first) {
    if (sorted[first] > 0 && sorted[first + run - 1] - sorted[first] <= sorted[first] / 5)
      return true;
  }
  return false;
}

}  // namespace

bool Rhythm::Add(const Connection& flow) {
  if (recent_.empty() || std::chrono::abs(flow.start - origin_) > kLongestSpan) {
    *this = Rhythm();
    origin_ = flow.start;
  }
  const CheckIn check_in{
      .tenths = static_cast<int32_t>(std::chrono::floor<Tenths>(flow.start - origin_).count()),
      .bytes_up = static_cast<uint32_t>(std::min<int64_t>(flow.bytes_up, UINT32_MAX)),
      .brief = flow.duration() < kBrief};
  // Logs are in the order in which connections end.
  auto next = recent_.end();
  while (next != recent_.begin() && std::prev(next)->tenths > check_in.tenths) --next;
  if ((next != recent_.begin() && check_in.tenths - std::prev(next)->tenths < kMomentTenths) ||
      (next != recent_.end() && next->tenths - check_in.tenths < kMomentTenths))
    return false;
  ++check_ins_;
  if (recent_.size() < kKept) {
    recent_.insert(next, check_in);
  } else if (next != recent_.begin()) {
    *std::shift_left(recent_.begin(), next, 1) = check_in;
  }
  return true;
}

std::vector<double> Rhythm::Gaps() const {
  std::vector<double> gaps;
  gaps.reserve(recent_.size());
  for (size_t i = 1; i < recent_.size(); ++i)
    gaps.push_back((recent_[i].tenths - recent_[i - 1].tenths) / 10.0);
  return gaps;
}

Rhythm::Summary Rhythm::Summarize() const {
  static_assert(kKept <= kLongestSeries);
  Series gaps;
  Series sizes;
  for (size_t i = 0; i < recent_.size(); ++i) {
    if (i > 0) gaps.push_back(recent_[i].tenths - recent_[i - 1].tenths);
    sizes.push_back(static_cast<int32_t>(std::min<uint32_t>(recent_[i].bytes_up, INT32_MAX)));
  }
  Series sorted = GapsBetweenBursts(gaps, 0);
  Timing timing = TimingOf(sorted);
  if (timing == Timing::kIrregular || Percentile(sorted, 85) > 5 * Percentile(sorted, 50)) {
    Series between = GapsBetweenBursts(gaps, Percentile(sorted, 90) / 5);
    if (const Timing of_bursts = TimingOf(between); of_bursts != Timing::kIrregular) {
      timing = of_bursts;
      sorted = between;
    }
  }
  Sort(sizes);
  const auto brief = std::ranges::count(recent_, true, &CheckIn::brief);
  return {.timing = timing,
          .gap = Tenths(Percentile(sorted, 50)),
          .plainly_jittered = timing == Timing::kJittered && sorted.size() >= 20 &&
                              10 * Percentile(sorted, 5) >= 4 * Percentile(sorted, 50) &&
                              10 * Percentile(sorted, 92) <= 17 * Percentile(sorted, 50),
          .steady_sizes = AreSteady(sizes),
          .brief = 4 * brief >= 3 * std::ssize(recent_)};
}

}  // namespace driftgate
