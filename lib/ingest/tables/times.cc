// ISO 8601 has a parser of its own here, and Abseil reads every other spelling. `driftgate score
// --jobs 1` on 192,000 lines of EVE takes 0.15 s of processor time, and 0.48 s with a space before
// each offset, which this parser tries and then leaves to Abseil (best of 7).
#include "lib/ingest/tables/times.h"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include "lib/base/text.h"
#include "lib/ingest/tables/cells.h"

namespace driftgate {
namespace {

// A spreadsheet's numbers for the first days of 1970, 1990 and 2100.
constexpr double kEpochDay = 25569;
constexpr double kFirstLikelyDay = 32874;
constexpr double kLastLikelyDay = 73051;

// Takes the parts of a time off the front of its text. After one mismatch it is no longer ok.
class TimeScanner {
 public:
  explicit TimeScanner(std::string_view text) : rest_(text) {}

  bool ok() const { return ok_; }
  bool done() const { return rest_.empty(); }

  // One of at most two characters.
  bool Take(std::string_view any_of) {
    if (done() || (rest_.front() != any_of.front() && rest_.front() != any_of.back())) return false;
    rest_.remove_prefix(1);
    return true;
  }

  int Digits(size_t count, int least, int most) {
    ok_ = ok_ && rest_.size() >= count;
    if (!ok_) return 0;
    int value = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; ++i) {
      ok_ = ok_ && AtDigit(i);
      value = 10 * value + (rest_[i] - '0');
    }
    rest_.remove_prefix(count);
    ok_ = ok_ && value >= least && value <= most;
    return value;
  }

  Duration Fraction() {
    static constexpr std::array<int, 6> kMicroseconds = {100'000, 10'000, 1000, 100, 10, 1};
    int64_t microseconds = 0;
    size_t i = 0;
    for (; i < rest_.size() && AtDigit(i); ++i)
      microseconds += i < kMicroseconds.size() ? kMicroseconds[i] * (rest_[i] - '0') : 0;
    rest_.remove_prefix(i);
    return Duration(microseconds);
  }

 private:
  bool AtDigit(size_t i) const { return absl::ascii_isdigit(rest_[i]); }

  std::string_view rest_;
  bool ok_ = true;
};

Time InZone(absl::CivilSecond civil, absl::TimeZone zone) {
  return Time(Duration(absl::ToUnixMicros(absl::FromCivil(civil, zone))));
}

// ISO 8601 with or without its separators, as in 2024-03-04T10:00:01.5+0100 and 20240304100001.
[[gnu::flatten, gnu::noinline]] std::optional<Time> ParseYearFirst(std::string_view cell,
                                                                   absl::TimeZone zone) {
  TimeScanner text(cell);
  const int year = text.Digits(4, 1970, 2999);
  if (!text.ok()) return std::nullopt;
  text.Take("-/");
  const int month = text.Digits(2, 1, 12);
  text.Take("-/");
  const int day = text.Digits(2, 1, 31);
  std::array<int, 3> clock{};
  for (size_t i = 0; i < clock.size() && !text.done(); ++i) {
    text.Take(i == 0 ? "T " : ":");
    clock[i] = text.Digits(2, 0, i == 0 ? 23 : 59);
  }
  text.Take(".,");
  Duration rest = text.Fraction();
  const bool east = text.Take("+");
  const bool has_offset = east || text.Take("-");
  if (has_offset) {
    std::chrono::minutes offset(60 * text.Digits(2, 0, 23));
    text.Take(":");
    if (!text.done()) offset += std::chrono::minutes(text.Digits(2, 0, 59));
    rest += east ? -offset : offset;
  }
  const bool in_utc = has_offset || text.Take("Z");
  const std::chrono::year_month_day date = std::chrono::year(year) / month / day;
  if (!text.ok() || !text.done() || !date.ok()) return std::nullopt;
  const Time second =
      in_utc ? std::chrono::sys_days(date) +
                   std::chrono::seconds(3600 * clock[0] + 60 * clock[1] + clock[2])
             : InZone(absl::CivilSecond(year, month, day, clock[0], clock[1], clock[2]), zone);
  // A monitor whose clock starts at zero writes its first hours in its own zone.
  return std::max(second + rest, Time());
}

// Minutes east of UTC, for the abbreviations that have one usual meaning.
constexpr auto kZoneOffsets = std::to_array<std::pair<std::string_view, int>>({
    {"Z", 0},      {"UTC", 0},     {"GMT", 0},     {"WET", 0},    {"WEST", 60},  {"CET", 60},
    {"CEST", 120}, {"EET", 120},   {"EEST", 180},  {"MSK", 180},  {"SAST", 120}, {"WAT", 60},
    {"EAT", 180},  {"HKT", 480},   {"SGT", 480},   {"JST", 540},  {"KST", 540},  {"AWST", 480},
    {"ACST", 570}, {"ACDT", 630},  {"AEST", 600},  {"AEDT", 660}, {"NZST", 720}, {"NZDT", 780},
    {"EST", -300}, {"EDT", -240},  {"CDT", -300},  {"MST", -420}, {"MDT", -360}, {"PST", -480},
    {"PDT", -420}, {"AKST", -540}, {"AKDT", -480}, {"HST", -600}, {"BST", 60},   {"BRT", -180},
});
constexpr size_t kRegionsKept = 64;

// "CEST" or "Europe/Paris". Other capitals in a date are AM, PM, a month or a day of the week.
bool NamesZone(absl::string_view word) {
  if (word.empty() || !absl::ascii_isupper(word.front())) return false;
  if (word.find('/') != absl::string_view::npos) return word.find('.') == absl::string_view::npos;
  return word.size() <= 5 && std::ranges::all_of(word, absl::ascii_isupper) &&
         !IsOneOf({word.data(), word.size()},
                  {"am",  "pm",  "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep",
                   "oct", "nov", "dec", "mon", "tue", "wed", "thu", "fri", "sat", "sun"});
}

}  // namespace

TimeParser::Formats::Formats(const std::vector<std::string>& dates, std::vector<std::string> others)
    : formats_(std::move(others)) {
  for (const std::string& date : dates) {
    for (const char* time :
         {" %H:%M:%E*S", "T%H:%M:%E*S", " %H:%M", "T%H:%M", " %I:%M:%E*S %p", " %I:%M %p"}) {
      for (const char* zone : {"", " %Ez"}) formats_.push_back(date + time + zone);
    }
    formats_.push_back(date);
  }
}

std::optional<Time> TimeParser::Formats::Parse(const std::string& cell, absl::TimeZone zone) {
  for (auto format = formats_.begin(); format != formats_.end(); ++format) {
    absl::Time time;
    if (absl::ParseTime(*format, cell, zone, &time, nullptr) &&
        FromEpochSeconds(static_cast<double>(absl::ToUnixSeconds(time)))) {
      std::rotate(formats_.begin(), format, format + 1);
      return Time(Duration(absl::ToUnixMicros(time)));
    }
  }
  return std::nullopt;
}

TimeParser::TimeParser()
    : plain_({"%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y", "%b %d %Y",
              "%a, %d %b %Y", "%a %b %d %Y"},
             {"%a %b %d %H:%M:%E*S %Y", "%d/%b/%Y:%H:%M:%S %Ez"}),
      day_first_({"%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y"}),
      month_first_({"%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y"}) {}

absl::StatusOr<TimeParser> TimeParser::Create(std::string_view date_order, const std::string& zone,
                                              std::string_view numbers) {
  TimeParser parser;
  if (date_order != "auto")
    parser.order_ = parser.given_order_ =
        date_order == "dmy" ? Order::kDayFirst : Order::kMonthFirst;
  if (numbers != "auto") parser.numbers_ = numbers == "days" ? Numbers::kDays : Numbers::kEpoch;
  if (!absl::LoadTimeZone(zone, &parser.zone_)) {
    return InvalidArgument("unknown time zone {}; give a name such as Europe/Paris", Quote(zone));
  }
  return parser;
}

absl::StatusOr<std::optional<Time>> TimeParser::Parse(std::string_view cell, char decimal_mark) {
  const bool dated = cell.size() > 4 && (cell[4] == '-' || cell[4] == '/');
  if (!dated) {
    if (const auto number = ParseNumber(cell, decimal_mark)) return FromNumber(cell, *number);
  }
  if (const std::optional<Time> time = ParseYearFirst(cell, zone_)) return time;
  return FromWords(cell);
}

absl::StatusOr<std::optional<Time>> TimeParser::FromNumber(std::string_view cell, double number) {
  if (numbers_ == Numbers::kDays) {
    // A day's fraction is good to about a microsecond, which would show as 59.999999.
    const std::optional<Time> local = FromEpochSeconds((number - kEpochDay) * 86400);
    if (!local) return local;
    const Time rounded = std::chrono::round<std::chrono::milliseconds>(*local);
    const auto second = std::chrono::floor<std::chrono::seconds>(rounded);
    return InZone(absl::CivilSecond(1970) + second.time_since_epoch().count(), zone_) +
           (rounded - second);
  }
  if (numbers_ == Numbers::kUnknown) {
    // Between 2001 and 2033 an epoch time has 10, 13, 16 or 19 digits, and these dates never do.
    const size_t digits = std::min(cell.find_first_of(".,"), cell.size());
    if (digits == 8 || digits == 12 || digits == 14 || digits == 17) {
      if (const std::optional<Time> time = ParseYearFirst(cell, zone_)) return time;
    }
    if (number >= kFirstLikelyDay && number < kLastLikelyDay) {
      return InvalidArgument(
          "the time {} could count a spreadsheet's days or seconds; say which with "
          "--set csv.time_numbers=days or --set csv.time_numbers=epoch",
          Quote(cell));
    }
    // Seconds since the capture began pass through that range.
    if (number > 0 && number < 1e7) numbers_ = Numbers::kEpoch;
  }
  // No capture is from after the year 5000, so a larger number counts smaller units.
  for (int unit = 0; unit < 3 && number > 1e11; ++unit) number /= 1000;
  return FromEpochSeconds(number);
}

[[gnu::noinline]] absl::StatusOr<std::optional<Time>> TimeParser::FromWords(std::string_view cell) {
  std::string rest;
  std::string_view zone_name;
  // Kibana puts an @ before the time of day, and Java its zone in brackets.
  for (absl::string_view word : absl::StrSplit(absl::string_view(cell.data(), cell.size()),
                                               absl::ByAnyChar(" @[]()"), absl::SkipEmpty())) {
    if (NamesZone(word)) {
      zone_name = {word.data(), word.size()};
      continue;
    }
    if (absl::StartsWith(word, "UTC") || absl::StartsWith(word, "GMT")) word.remove_prefix(3);
    rest.append(rest.empty() ? "" : " ").append(word.data(), word.size());
    // GMT+2 is +02.
    if (word.size() == 2 && (word[0] == '+' || word[0] == '-')) rest.insert(rest.size() - 1, "0");
  }
  return zone_name.empty() ? FromDate(rest, zone_) : FromNamedZone(rest, zone_name);
}

absl::StatusOr<std::optional<Time>> TimeParser::FromNamedZone(const std::string& rest,
                                                              std::string_view name) {
  if (name.find('/') != std::string_view::npos) {
    auto region = regions_.find(name);
    if (region == regions_.end()) {
      if (regions_.size() == kRegionsKept) return std::nullopt;
      region = regions_.emplace(name, std::nullopt).first;
      if (absl::TimeZone zone; absl::LoadTimeZone(region->first, &zone)) region->second = zone;
    }
    if (!region->second) return std::nullopt;
    return FromDate(rest, *region->second);
  }
  ASSIGN_OR_RETURN(const std::optional<Time> local, FromDate(rest, zone_));
  if (!local) return local;
  // The zone that the user set decides what its own abbreviations mean.
  const absl::Time first = absl::FromUnixMicros(local->time_since_epoch().count());
  if (zone_.At(first).zone_abbr == name) return local;
  const auto* known = std::ranges::find(kZoneOffsets, name, [](auto zone) { return zone.first; });
  const bool is_known = known != kZoneOffsets.end();
  // No zone is one second from UTC, so the result is the same there only if `rest` has an offset.
  ASSIGN_OR_RETURN(const std::optional<Time> time,
                   FromDate(rest, absl::FixedTimeZone(is_known ? 60 * known->second : 1)));
  if (is_known || time == local) return time;
  return InvalidArgument(
      "the time zone {} is unknown or has several meanings; say where the times are from, as in "
      "--set csv.timezone=America/Chicago",
      Quote(name));
}

absl::StatusOr<std::optional<Time>> TimeParser::FromDate(const std::string& cell,
                                                         absl::TimeZone zone) {
  const size_t first_break = cell.find_first_not_of("0123456789");
  const bool swappable = (first_break == 1 || first_break == 2) &&
                         (cell[first_break] == '/' || cell[first_break] == '-') &&
                         absl::ascii_isdigit(cell[first_break + 1]);
  if (!swappable) return plain_.Parse(cell, zone);
  if (order_ == Order::kDayFirst) return day_first_.Parse(cell, zone);
  if (order_ == Order::kMonthFirst) return month_first_.Parse(cell, zone);
  const std::optional<Time> day_first = day_first_.Parse(cell, zone);
  const std::optional<Time> month_first = month_first_.Parse(cell, zone);
  if (day_first == month_first) return day_first;
  if (day_first && month_first) {
    return InvalidArgument(
        "the date {} could have the day or the month first; say which with "
        "--set csv.date_order=dmy or --set csv.date_order=mdy",
        Quote(cell));
  }
  order_ = day_first ? Order::kDayFirst : Order::kMonthFirst;
  return day_first ? day_first : month_first;
}

}  // namespace driftgate
