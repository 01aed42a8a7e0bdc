#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/time/time.h>

#include "lib/base/status.h"
#include "lib/base/time.h"

namespace driftgate {

// Reads epoch times (seconds to nanoseconds), dates with a time of day, and a spreadsheet's days.
class TimeParser {
 public:
  // `date_order` is "dmy", "mdy", or "auto" to learn it from the first date that settles it.
  // `numbers` is what a bare number counts: "epoch", "days", or "auto" to learn that likewise.
  static absl::StatusOr<TimeParser> Create(std::string_view date_order, const std::string& zone,
                                           std::string_view numbers = "auto");

  // Nothing if the cell is no time. Fails if it could be either of two and nothing has settled
  // which. Once warm, it allocates nothing for a number or an ISO 8601 time.
  absl::StatusOr<std::optional<Time>> Parse(std::string_view cell, char decimal_mark);

 private:
  // Spellings, with the one that last worked tried first.
  class Formats {
   public:
    explicit Formats(const std::vector<std::string>& dates);
    std::optional<Time> Parse(const std::string& cell, absl::TimeZone zone);

   private:
    std::vector<std::string> formats_;
  };
  // The hour of the last time that was spelled as 2024-03-04T10:00:01.250000+0100 is. A log's next
  // time is likely to differ only in what lies between the hour and the zone.
  class KnownHour {
   public:
    void Learn(std::string_view cell, Time time);
    bool Parse(std::string_view cell, Time& time) const;

   private:
    static constexpr size_t kMinuteAt = 14;
    static constexpr size_t kZoneAt = 26;
    // Negative unless the cell has minutes, seconds, six decimals and something after them.
    static Duration PastTheHour(std::string_view cell);

    std::string cell_;
    Time start_;
  };
  enum class Order : uint8_t { kUnknown, kDayFirst, kMonthFirst };
  enum class Numbers : uint8_t { kUnknown, kEpoch, kDays };

  TimeParser();
  absl::StatusOr<std::optional<Time>> FromNumber(std::string_view cell, double number);
  absl::StatusOr<std::optional<Time>> FromWords(const std::string& cell);

  Formats plain_;
  Formats day_first_;
  Formats month_first_;
  KnownHour hour_;
  Order order_ = Order::kUnknown;
  Numbers numbers_ = Numbers::kUnknown;
  absl::TimeZone zone_;
};

}  // namespace driftgate
