#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/time/time.h>

#include "lib/base/status.h"
#include "lib/base/time.h"

namespace driftgate {

// Reads epoch times (seconds to nanoseconds), a spreadsheet's day numbers, and dates with a time of
// day and perhaps a zone: an offset, an abbreviation such as CEST, or a region such as Asia/Tokyo.
class TimeParser {
 public:
  // `date_order` is "dmy", "mdy", or "auto" to learn it from the first date that settles it.
  // `numbers` is what a bare number counts: "epoch", "days", or "auto" to learn that likewise.
  static absl::StatusOr<TimeParser> Create(std::string_view date_order, const std::string& zone,
                                           std::string_view numbers = "auto");

  // Nothing if the cell is no time. Fails if it could be either of two and nothing has settled
  // which. Once warm, it allocates nothing for a number or an ISO 8601 time.
  absl::StatusOr<std::optional<Time>> Parse(std::string_view cell, char decimal_mark);

  // Whether a date has settled an order that was not given.
  bool has_learnt_order() const { return order_ != given_order_; }

 private:
  // Spellings, with the one that last worked tried first.
  class Formats {
   public:
    // Each of `dates` with every spelling of the time of day, and `others` as they are.
    explicit Formats(const std::vector<std::string>& dates, std::vector<std::string> others = {});
    std::optional<Time> Parse(const std::string& cell, absl::TimeZone zone);

   private:
    std::vector<std::string> formats_;
  };
  enum class Order : uint8_t { kUnknown, kDayFirst, kMonthFirst };
  enum class Numbers : uint8_t { kUnknown, kEpoch, kDays };

  TimeParser();
  absl::StatusOr<std::optional<Time>> FromNumber(std::string_view cell, double number);
  absl::StatusOr<std::optional<Time>> FromWords(std::string_view cell);
  absl::StatusOr<std::optional<Time>> FromNamedZone(const std::string& rest, std::string_view name);
  // `zone` is for a cell that gives no offset from UTC.
  absl::StatusOr<std::optional<Time>> FromDate(const std::string& cell, absl::TimeZone zone);

  Formats plain_;
  Formats day_first_;
  Formats month_first_;
  Order given_order_ = Order::kUnknown;
  Order order_ = Order::kUnknown;
  Numbers numbers_ = Numbers::kUnknown;
  absl::TimeZone zone_;
  // The zones that cells have named, as in Europe/Paris. Nothing for one that does not exist.
  std::map<std::string, std::optional<absl::TimeZone>, std::less<>> regions_;
};

}  // namespace driftgate
