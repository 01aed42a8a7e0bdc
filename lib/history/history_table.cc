#include "lib/history/history_table.h"

#include <algorithm>
#include <set>
#include <span>

#include "lib/base/text.h"
#include "lib/history/history_format.h"

namespace driftgate {
namespace {

using Summaries = std::span<const HourSummary>;

// Calls `visit` with each run of summaries that have the same `key`.
void ForEachRun(Summaries all, const auto& key, const auto& visit) {
  while (!all.empty()) {
    const auto end =
        std::ranges::find_if(all, [&](const HourSummary& one) { return key(one) != key(all[0]); });
    visit(Summaries(all.begin(), end));
    all = Summaries(end, all.end());
  }
}

// The sums of the series.
class SeriesTotals {
 public:
  explicit SeriesTotals(const SQLite::Database& db)
      : update_(db, fmt::format("UPDATE series SET ({}) = (?, ?, ?, ?, ?, ?) WHERE number = ?",
                                kCountColumns)) {}

  void Set(int64_t series, const FlowCounts& sum) {
    update_
        .With(sum.flows, sum.failed, sum.bytes_up, sum.bytes_down, sum.first_seen, sum.last_seen,
              series)
        .exec();
  }

 private:
  Query update_;
};

// Adds summaries to their series and days.
class SeriesWriter {
 public:
  explicit SeriesWriter(const SQLite::Database& db)
      : db_(db),
        find_host_(db, "SELECT 1 FROM series WHERE host = ?"),
        find_(db, fmt::format("SELECT number, {} FROM series WHERE activity = ? AND peer = ?",
                              kCountColumns)),
        insert_(db, "INSERT INTO series VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"),
        put_day_(db, "REPLACE INTO series_days VALUES (?, ?, ?)"),
        totals_(db),
        reader_(db) {}

  // Those that `limit` has no room for go to `folded`. Without a limit there are none.
  void Add(std::vector<HourSummary> summaries, GrowthLimit* limit,
           std::vector<HourSummary>& folded) {
    std::ranges::sort(summaries, {}, [](const HourSummary& one) {
      return std::tie(one.host, one.activity, one.peer, one.counts.first_seen);
    });
    const auto host_of = [](const HourSummary& one) { return one.host; };
    const auto series_of = [](const HourSummary& one) { return std::tie(one.activity, one.peer); };
    ForEachRun(summaries, host_of, [&](Summaries of_host) {
      const IpAddress& host = of_host[0].host;
      if (limit != nullptr && !Knows(host) && !limit->AdmitHost(of_host[0].counts.hour()))
        return Fold(of_host, IpAddress(std::array<uint8_t, 4>{}), folded);
      ForEachRun(of_host, series_of, [&](Summaries hours) {
        if (!AddSeries(hours, limit)) Fold(hours, host, folded);
      });
    });
  }

  // Those that were written to.
  const std::set<int64_t>& days() const { return days_; }

 private:
  static void Fold(Summaries summaries, const IpAddress& host, std::vector<HourSummary>& folded) {
    for (const HourSummary& summary : summaries) {
      const StateKey key{.client = host,
                         .port = static_cast<uint16_t>(summary.direction),
                         .name = StableHash("past the limit")};
      folded.push_back({.activity = key.Fingerprint(),
                        .host = host,
                        .direction = summary.direction,
                        .counts = summary.counts});
    }
  }

  bool Knows(const IpAddress& host) {
    const bool known = find_host_.With(Blob{AddressKey(host)}).executeStep();
    find_host_.reset();
    return known;
  }

  // False if it is new, and `limit` has no room for it.
  bool AddSeries(Summaries hours, GrowthLimit* limit) {
    const HourSummary& first = hours[0];
    const auto activity = static_cast<int64_t>(first.activity);
    const std::string peer = AddressKey(first.peer);
    const bool known = find_.With(activity, Blob{peer}).executeStep();
    int64_t series = known ? find_.Integer(0) : 0;
    const FlowCounts before = known ? CountsAt(find_, 1) : FlowCounts();
    find_.reset();
    if (!known && limit != nullptr && !limit->AdmitSeries(first.host, first.counts.hour()))
      return false;

    FlowCounts sum = before;
    for (const HourSummary& hour : hours) sum.Add(hour.counts);
    if (known) {
      totals_.Set(series, sum);
    } else {
      insert_
          .With(activity, Blob{AddressKey(first.host)}, Blob{peer}, first.port, first.proto,
                NameKey(first.name), static_cast<int64_t>(first.direction), sum.flows, sum.failed,
                sum.bytes_up, sum.bytes_down, sum.first_seen, sum.last_seen)
          .exec();
      series = db_.getLastInsertRowid();
    }
    const auto day_of = [](const HourSummary& one) { return DayNumber(one.counts.first_seen); };
    ForEachRun(hours, day_of, [&](Summaries of_day) {
      const int64_t day = day_of(of_day[0]);
      DayHours all;
      const auto add = [&](const FlowCounts& hour) { AddHour(hour, all); };
      if (known && DayNumber(before.last_seen) >= day) reader_.Read(day, series, add);
      for (const HourSummary& hour : of_day) add(hour.counts);
      put_day_.With(day, series, Blob{PackHours(all, day)}).exec();
      days_.insert(day);
    });
    return true;
  }

  const SQLite::Database& db_;
  Query find_host_;
  Query find_;
  Query insert_;
  Query put_day_;
  SeriesTotals totals_;
  HourReader reader_;
  std::set<int64_t> days_;
};

// What is left of a series' sum once a day is gone. `days` are all the others, in order.
FlowCounts Without(FlowCounts sum, const FlowCounts& gone, int64_t series,
                   const std::vector<int64_t>& days, HourReader& reader) {
  if (sum.flows <= gone.flows) return {};
  const bool ends_anew = gone.last_seen >= sum.last_seen;
  FlowCounts left;
  for (auto day = std::ranges::lower_bound(days, DayNumber(sum.first_seen));
       day != days.end() && (ends_anew || left.flows == 0); ++day)
    reader.Read(*day, series, [&](const FlowCounts& hour) { left.Add(hour); });
  if (ends_anew || left.flows == 0) return left;
  // A sum that has reached its greatest value may be less than its parts.
  const auto less = [](int64_t all, int64_t part) { return std::max<int64_t>(all - part, 0); };
  return {sum.flows - gone.flows,
          less(sum.failed, gone.failed),
          less(sum.bytes_up, gone.bytes_up),
          less(sum.bytes_down, gone.bytes_down),
          left.first_seen,
          sum.last_seen};
}

}  // namespace

int GrowthLimit::Spend(const IpAddress& host, Time hour) {
  constexpr size_t kMostRemembered = 4 * kNewHosts;
  if (spent_.size() >= kMostRemembered) {
    // The counts that are near no limit are the ones to forget.
    absl::erase_if(spent_, [](const auto& entry) { return entry.second < kNewSeriesOfAHost / 8; });
    if (spent_.size() >= kMostRemembered / 2) spent_.clear();
  }
  int& spent = spent_[{host, hour.time_since_epoch().count()}];
  return spent = std::min(spent, kNewHosts) + 1;
}

void HistoryTable::Add(std::vector<HourSummary> summaries, GrowthLimit& limit, Time now) {
  // In KiB. The pages that a batch changes should be written once.
  db_.exec("PRAGMA cache_size = -16384");
  SeriesWriter writer(db_);
  std::vector<HourSummary> folded;
  writer.Add(std::move(summaries), &limit, folded);
  FlowCounts all_folded;
  for (const HourSummary& summary : folded) all_folded.Add(summary.counts);
  std::vector<HourSummary> none;
  writer.Add(std::move(folded), nullptr, none);
  Query(db_, "UPDATE progress SET folded_flows = min(folded_flows + ?, ?)", all_folded.flows,
        FlowCounts::kMost)
      .exec();
  const Time store_time = SteadyTime(db_, now);
  for (const int64_t day : writer.days())
    Query(db_, "REPLACE INTO days VALUES (?, ?)", day, store_time).exec();
}

int64_t HistoryTable::Mark() const { return Query(db_, "SELECT mark FROM progress").OneInteger(); }

void HistoryTable::NoteProgress(int64_t mark, int64_t lost_flows) {
  Query(db_, "UPDATE progress SET mark = ?, lost_flows = min(lost_flows + ?, ?)", mark, lost_flows,
        FlowCounts::kMost)
      .exec();
}

bool HistoryTable::PruneSome(const HistoryOptions& options, Time now) {
  const auto pragma = [&](const std::string& name) {
    return Query(db_, "PRAGMA " + name).OneInteger();
  };
  const int64_t bytes = (pragma("page_count") - pragma("freelist_count")) * pragma("page_size");
  const std::vector<int64_t> due =
      Query(db_,
            "SELECT day FROM days WHERE store_time < ? OR (? AND (SELECT count(*) FROM days) > 1) "
            "ORDER BY store_time, day LIMIT 1",
            SteadyTime(db_, now) - options.max_age, bytes > options.max_megabytes << 20)
          .AllIntegers();
  if (due.empty()) return false;
  RemovePartOf(due[0]);
  return true;
}

void HistoryTable::RemovePartOf(int64_t day) {
  constexpr int kRows = 4096;
  const std::vector<int64_t> other_days =
      Query(db_, "SELECT day FROM days WHERE day != ? ORDER BY day", day).AllIntegers();
  HourReader reader(db_);
  SeriesTotals totals(db_);
  Query find(db_, fmt::format("SELECT {} FROM series WHERE number = ?", kCountColumns));
  Query remove(db_, "DELETE FROM series WHERE number = ?");
  int rows = 0;
  int64_t series = 0;
  for (Query row(db_, "SELECT series, hours FROM series_days WHERE day = ? ORDER BY series LIMIT ?",
                 day, kRows);
       row.executeStep(); ++rows) {
    series = row.Integer(0);
    FlowCounts gone;
    UnpackHours(row.getColumn(1), day, [&](const FlowCounts& hour) { gone.Add(hour); });
    const FlowCounts sum = find.With(series).executeStep() ? CountsAt(find, 0) : FlowCounts();
    find.reset();
    if (const FlowCounts left = Without(sum, gone, series, other_days, reader); left.flows > 0) {
      totals.Set(series, left);
    } else {
      remove.With(series).exec();
    }
  }
  Query(db_, "DELETE FROM series_days WHERE day = ? AND series <= ?", day, series).exec();
  // A day that has lost a part goes whole, even if that part has made room enough.
  Query(db_,
        rows < kRows ? "DELETE FROM days WHERE day = ?"
                     : "UPDATE days SET store_time = -9223372036854775807 WHERE day = ?",
        day)
      .exec();
}

v1::HistoryStatus HistoryTable::Describe() const {
  Query row(db_,
            "SELECT lost_flows, folded_flows, (SELECT count(*) FROM days), "
            "(SELECT min(day) FROM days) FROM progress");
  if (!row.executeStep()) throw DamagedRecord("its progress is missing");
  v1::HistoryStatus status;
  status.set_lost_flows(row.Integer(0));
  status.set_folded_flows(row.Integer(1));
  status.set_days(row.Integer(2));
  if (status.days() > 0)
    *status.mutable_first_day() = ToProto(Time(std::chrono::days(row.Integer(3))));
  return status;
}

}  // namespace driftgate
