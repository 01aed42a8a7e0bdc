#include "lib/ingest/tables/twelve_hours.h"

#include <algorithm>
#include <sstream>
#include <vector>

#include <absl/strings/ascii.h>
#include <fmt/core.h>

namespace driftgate {
namespace {

// One row far out of order outweighs this many in order, so shuffled rows are left as they are.
constexpr int kCostOfDisorder = 10;

// The hour of a cell that could be from a 12-hour clock, else 0.
int DoubtfulHour(std::string_view cell) {
  const size_t colon = cell.find(':');
  if (colon == std::string_view::npos || colon < 3) return 0;
  const auto is_digit = [&](size_t at) { return absl::ascii_isdigit(cell[at]); };
  const size_t first = is_digit(colon - 2) ? colon - 2 : colon - 1;
  // ISO 8601's T, and a word or an offset after the time, come from writers that leave no doubt.
  const bool bare = cell.find_first_not_of("0123456789:.,", colon) == std::string_view::npos;
  if (!bare || !is_digit(colon - 1) || cell[first - 1] != ' ') return 0;
  const int hour = std::stoi(std::string(cell.substr(first, colon - first)));
  return hour <= 12 ? hour : 0;
}

}  // namespace

bool LeavesHalfOfDayOpen(std::span<const std::string_view> cells) {
  std::vector<int> hours;
  for (const std::string_view cell : cells) {
    // Those who drop AM and PM write dates such as 14/7/2017.
    if (cell.find('/') > 2 || DoubtfulHour(cell) == 0) return false;
    hours.push_back(DoubtfulHour(cell));
  }
  const auto passes_noon = [](int hour, int next) { return hour == 12 && next == 1; };
  return !hours.empty() && std::ranges::adjacent_find(hours, passes_noon) == hours.end();
}

void TwelveHourClock::Observe(std::string_view cell) {
  ruled_out_ = ruled_out_ || DoubtfulHour(cell) == 0;
}

Duration TwelveHourClock::Correction(std::string_view cell, Time time) {
  using std::chrono::hours;
  Observe(cell);
  if (ruled_out_) return {};
  const int hour = DoubtfulHour(cell);
  const int shift = hour == 12 ? -12 : 12;
  // The other reading must follow on from a run of rows that reached noon or midnight.
  const bool due = hour == 12 ? previous_hour_ == 23 || previous_hour_ == 0 : previous_hour_ >= 11;
  const bool shifted = previous_ && order_ > 0 && due &&
                       std::chrono::abs(time + hours(shift) - *previous_) < hours(6) &&
                       time + hours(shift) >= Time();
  const Duration correction = hours(shifted ? shift : 0);
  if (previous_ && time + correction > *previous_) ++order_;
  if (previous_ && time + correction < *previous_ - hours(1)) order_ -= kCostOfDisorder;
  previous_ = time + correction;
  previous_hour_ = hour + (shifted ? shift : 0);
  return correction;
}

std::string TwelveHourClock::State() const {
  if (ruled_out_) return "24";
  if (!previous_) return "";
  return fmt::format("12 {} {} {}", previous_->time_since_epoch().count(), previous_hour_, order_);
}

void TwelveHourClock::Resume(std::string_view state) {
  std::istringstream words{std::string(state)};
  words.imbue(std::locale::classic());
  int dial = 0;
  int64_t microseconds = 0;
  if (words >> dial >> microseconds >> previous_hour_ >> order_)
    previous_ = Time(Duration(microseconds));
  ruled_out_ = ruled_out_ || dial == 24;
}

}  // namespace driftgate
