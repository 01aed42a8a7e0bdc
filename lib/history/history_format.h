// The file history.db: its tables, and how values are kept in them. What reads a row throws; see
// Store::Transact.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include <absl/functional/function_ref.h>

#include "lib/activity/hour_tally.h"
#include "lib/store/migrations.h"
#include "lib/store/sql.h"

namespace driftgate {

const StoreFormat& HistoryFormat();

// Its length and then its bytes, so that each network is one range.
std::string AddressKey(const IpAddress& address);
IpAddress AddressOfKey(const std::string& key);

// Backwards, with a dot at the end: "moc.elpmaxe.". So a domain and all below it are one range.
std::string NameKey(std::string_view name);
std::string NameOfKey(std::string_view key);

// Since 1970, in UTC.
inline int64_t DayNumber(Time time) {
  return std::chrono::floor<std::chrono::days>(time).time_since_epoch().count();
}

// The columns of `series` that CountsAt reads.
inline constexpr const char* kCountColumns =
    "flows, failed, bytes_up, bytes_down, first_seen, last_seen";
FlowCounts CountsAt(Query& row, int first_column);

// The column `hours`: for each hour that had flows, six varints. They are the flows, the failed
// flows, the bytes up and down, and the microseconds from midnight to the first start, and from
// there to the last end.
using DayHours = std::array<FlowCounts, 24>;
inline void AddHour(const FlowCounts& hour, DayHours& hours) {
  hours[hour.first_seen.time_since_epoch() / std::chrono::hours(1) % 24].Add(hour);
}
std::string PackHours(const DayHours& hours, int64_t day);
void UnpackHours(const SQLite::Column& packed, int64_t day,
                 absl::FunctionRef<void(const FlowCounts&)> take);

// Looks up what one series did on one day.
class HourReader {
 public:
  explicit HourReader(const SQLite::Database& db)
      : query_(db, "SELECT hours FROM series_days WHERE day = ? AND series = ?") {}

  void Read(int64_t day, int64_t series, absl::FunctionRef<void(const FlowCounts&)> take) {
    if (query_.With(day, series).executeStep()) UnpackHours(query_.getColumn(0), day, take);
    query_.reset();
  }

 private:
  Query query_;
};

}  // namespace driftgate
