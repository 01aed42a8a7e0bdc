#include "lib/history/activity_search.h"

#include <map>

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "lib/activity/connection.h"
#include "lib/base/text.h"
#include "lib/history/activity_filter.h"
#include "lib/history/history_format.h"

namespace driftgate {
namespace {

constexpr size_t kMostTimelineHours = 50'000;
// By v1::ActivityOrder: an activity's place over all days. Within a period it is never higher.
constexpr std::array kOrderSql = {"min(first_seen)", "max(last_seen)",
                                  "CAST(total(flows) AS INTEGER)",
                                  "CAST(total(bytes_up + bytes_down) AS INTEGER)"};

// Where an activity stands in a list: the value that the list is ordered by, and then its id.
using ListPlace = std::pair<int64_t, int64_t>;

absl::StatusOr<ListPlace> PlaceOfToken(const v1::ListActivitiesRequest& request) {
  ListPlace place{INT64_MAX, INT64_MAX};
  if (request.page_token().empty()) return place;
  const std::vector<std::string> parts = absl::StrSplit(request.page_token(), '_');
  if (parts.size() == 3 && parts[0] == std::to_string(request.order()) &&
      absl::SimpleAtoi(parts[1], &place.first) && absl::SimpleAtoi(parts[2], &place.second))
    return place;
  return InvalidArgument("{} is not a page token that this list gave", Quote(request.page_token()));
}

// Reads the hours that lie in a filter's period.
class PeriodReader {
 public:
  PeriodReader(const SQLite::Database& db, const ActivityFilter& filter)
      : from_(filter.from()),
        until_(filter.until()),
        days_(Query(db, "SELECT day FROM days WHERE day BETWEEN ? AND ? ORDER BY day",
                    DayNumber(from_), DayNumber(until_ - Duration(1)))
                  .AllIntegers()),
        hours_(db) {}

  const std::vector<int64_t>& days() const { return days_; }

  void Read(int64_t day, int64_t series, absl::FunctionRef<void(const FlowCounts&)> take) {
    hours_.Read(day, series, [&](const FlowCounts& hour) {
      if (hour.first_seen >= from_ && hour.first_seen < until_) take(hour);
    });
  }

  // `all` is the series' sum over all days.
  FlowCounts Sum(int64_t series, const FlowCounts& all) {
    if (all.first_seen >= from_ && all.last_seen < until_) return all;
    FlowCounts sum;
    for (auto day = std::ranges::lower_bound(days_, DayNumber(all.first_seen));
         day != days_.end() && *day <= DayNumber(all.last_seen); ++day)
      Read(*day, series, [&](const FlowCounts& hour) { sum.Add(hour); });
    return sum;
  }

 private:
  const Time from_;
  const Time until_;
  const std::vector<int64_t> days_;
  HourReader hours_;
};

// Adds up the series of one activity that pass a filter.
class ActivitySummer {
 public:
  struct Sum {
    FlowCounts counts;
    // The one that was seen last.
    int64_t series = 0;
  };

  ActivitySummer(const SQLite::Database& db, const ActivityFilter& filter)
      : series_(db, fmt::format("SELECT number, {} FROM series INDEXED BY series_by_activity "
                                "WHERE activity = ? AND {}",
                                kCountColumns, filter.condition())),
        period_(db, filter) {}

  Sum Of(int64_t activity) {
    Sum sum;
    for (series_.With(activity); series_.executeStep();) {
      const FlowCounts counts = period_.Sum(series_.Integer(0), CountsAt(series_, 1));
      if (counts.last_seen > sum.counts.last_seen) sum.series = series_.Integer(0);
      sum.counts.Add(counts);
    }
    return sum;
  }

 private:
  Query series_;
  PeriodReader period_;
};

int64_t OrderValue(v1::ActivityOrder order, const FlowCounts& counts) {
  if (order == v1::ACTIVITY_ORDER_LAST_SEEN) return counts.last_seen.time_since_epoch().count();
  return order == v1::ACTIVITY_ORDER_FLOWS ? counts.flows : counts.bytes();
}

template <typename Message>
void SetFlowCounts(const FlowCounts& counts, Message& message) {
  message.set_flows(counts.flows);
  message.set_failed_flows(counts.failed);
  message.set_bytes(counts.bytes());
  message.set_bytes_up(counts.bytes_up);
}

// `row` has a series' activity, host, peer, port, protocol, name and direction.
v1::Activity ActivityOfRow(Query& row, const FlowCounts& counts) {
  v1::Activity activity;
  activity.set_id(fmt::format("{:016x}", static_cast<uint64_t>(row.Integer(0))));
  activity.set_host(AddressOfKey(row.Text(1)).ToString());
  if (const IpAddress peer = AddressOfKey(row.Text(2)); !peer.empty()) {
    activity.set_peer(peer.ToString());
    if (row.Integer(3) != 0) activity.set_port(row.Integer(3));
    activity.set_proto(row.Integer(4));
  }
  if (const std::string name = NameOfKey(row.Text(5)); !name.empty()) activity.set_name(name);
  activity.set_direction(NameOf(static_cast<Direction>(row.Integer(6) & 3)));
  SetFlowCounts(counts, activity);
  *activity.mutable_first_seen() = ToProto(counts.first_seen);
  *activity.mutable_last_seen() = ToProto(counts.last_seen);
  return activity;
}

}  // namespace

// Adding up a period takes a look-up for each day, so candidates come in the order of their sums
// over all days, and the search ends at the first that could not make the page even with those.
absl::StatusOr<v1::ListActivitiesResponse> ActivitySearch::List(
    const v1::ListActivitiesRequest& request, int page_size) const {
  const v1::ActivityOrder order = request.order();
  if (!v1::ActivityOrder_IsValid(order))
    return InvalidArgument("the order must be last_seen, flows or bytes, or be left out");
  ASSIGN_OR_RETURN(const ActivityFilter filter, ActivityFilter::Of(request));
  ASSIGN_OR_RETURN(const ListPlace after, PlaceOfToken(request));
  const bool places_hold = order == v1::ACTIVITY_ORDER_UNSPECIFIED || !filter.has_period();

  // One more than a page, which shows that there is a next one.
  std::map<ListPlace, ActivitySummer::Sum, std::greater<>> best;
  ActivitySummer summer(db_, filter);
  Query candidates(
      db_, fmt::format("SELECT {} AS place, activity FROM series {} WHERE {} "
                       "GROUP BY activity ORDER BY place DESC, activity DESC",
                       kOrderSql[order], filter.index().empty() ? "NOT INDEXED" : filter.index(),
                       filter.condition()));
  while (candidates.executeStep()) {
    ListPlace place{candidates.Integer(0), candidates.Integer(1)};
    if (std::ssize(best) > page_size && place < best.rbegin()->first) break;
    if (places_hold && place >= after) continue;
    const ActivitySummer::Sum sum = summer.Of(place.second);
    if (!places_hold) place.first = OrderValue(order, sum.counts);
    if (sum.counts.flows == 0 || place >= after) continue;
    best.emplace(place, sum);
    if (std::ssize(best) > page_size + 1) best.erase(std::prev(best.end()));
  }

  v1::ListActivitiesResponse response;
  if (std::ssize(best) > page_size) {
    best.erase(std::prev(best.end()));
    const auto [value, id] = best.rbegin()->first;
    response.set_next_page_token(fmt::format("{}_{}_{}", static_cast<int>(order), value, id));
  }
  Query row(
      db_,
      "SELECT activity, host, peer, port, proto, name, direction FROM series WHERE number = ?");
  for (const auto& [place, sum] : best) {
    if (row.With(sum.series).executeStep())
      *response.add_activities() = ActivityOfRow(row, sum.counts);
  }
  return response;
}

absl::StatusOr<v1::ListActivityHoursResponse> ActivitySearch::Hours(
    const v1::ListActivityHoursRequest& request) const {
  ASSIGN_OR_RETURN(const ActivityFilter filter, ActivityFilter::Of(request));
  struct Series {
    int64_t number;
    int64_t first_day;
    int64_t last_day;
  };
  std::vector<Series> found;
  for (Query row(db_, fmt::format("SELECT number, first_seen, last_seen FROM series {} WHERE {} "
                                  "ORDER BY number",
                                  filter.index(), filter.condition()));
       row.executeStep();) {
    found.push_back({row.Integer(0), DayNumber(Time(Duration(row.Integer(1)))),
                     DayNumber(Time(Duration(row.Integer(2))))});
  }

  // Day by day, which is the order of the file.
  std::map<Time, FlowCounts> hours;
  PeriodReader period(db_, filter);
  for (const int64_t day : period.days()) {
    DayHours of_day;
    for (const Series& series : found) {
      if (day < series.first_day || day > series.last_day) continue;
      period.Read(day, series.number, [&](const FlowCounts& hour) { AddHour(hour, of_day); });
    }
    for (const FlowCounts& hour : of_day) {
      if (hour.flows > 0) hours[hour.hour()] = hour;
    }
    while (hours.size() > kMostTimelineHours) hours.erase(hours.begin());
  }
  v1::ListActivityHoursResponse response;
  for (const auto& [start, counts] : hours) {
    v1::ActivityHour& hour = *response.add_hours();
    *hour.mutable_start() = ToProto(start);
    SetFlowCounts(counts, hour);
  }
  return response;
}

}  // namespace driftgate
