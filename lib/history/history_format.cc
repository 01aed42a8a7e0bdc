#include "lib/history/history_format.h"

#include <google/protobuf/io/coded_stream.h>

namespace driftgate {
namespace {

// A released step is never edited. Times are microseconds since 1970.
constexpr const char* kToHistory1 = R"sql(
  -- One activity's flows with one peer, and their sum over all days. An activity with a name has a
  -- series for each address of that name.
  CREATE TABLE series (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    activity INTEGER NOT NULL,   -- Its id
    host BLOB NOT NULL,          -- See AddressKey
    peer BLOB NOT NULL,
    port INTEGER NOT NULL,
    proto INTEGER NOT NULL,
    name TEXT NOT NULL,          -- See NameKey
    direction INTEGER NOT NULL,  -- As in HourSummary
    flows INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    bytes_up INTEGER NOT NULL,
    bytes_down INTEGER NOT NULL,
    first_seen INTEGER NOT NULL,
    last_seen INTEGER NOT NULL
  ) STRICT;
  CREATE UNIQUE INDEX series_by_activity ON series (activity, peer);
  CREATE INDEX series_by_host ON series (host);
  CREATE INDEX series_by_peer ON series (peer);
  CREATE INDEX series_by_name ON series (name);
  CREATE INDEX series_by_port ON series (port);

  -- By day first, so that live traffic writes to one part of the file and retention frees another.
  CREATE TABLE series_days (
    day INTEGER NOT NULL,        -- Of the traffic, since 1970
    series INTEGER NOT NULL,
    hours BLOB NOT NULL,         -- See PackHours
    PRIMARY KEY (day, series)
  ) STRICT, WITHOUT ROWID;
  CREATE TABLE days (
    day INTEGER PRIMARY KEY,
    store_time INTEGER NOT NULL  -- When flows were last added to it, by `clock`
  ) STRICT;

  -- One row.
  CREATE TABLE progress (
    mark INTEGER NOT NULL,       -- Of the last entry of the state store's outbox that was added
    lost_flows INTEGER NOT NULL,
    folded_flows INTEGER NOT NULL
  ) STRICT;
  INSERT INTO progress VALUES (0, 0, 0);

  -- As in the state store.
  CREATE TABLE commits (count INTEGER NOT NULL) STRICT;
  INSERT INTO commits VALUES (0);
  CREATE TABLE clock (
    time INTEGER,
    uptime INTEGER NOT NULL,
    boot_id TEXT NOT NULL,
    wall_offset INTEGER NOT NULL
  ) STRICT;
  INSERT INTO clock VALUES (NULL, 0, '', 0);
)sql";

constexpr std::array kHistorySteps = {kToHistory1};

}  // namespace

const StoreFormat& HistoryFormat() {
  static constexpr StoreFormat kFormat{.title = "the history",
                                       .application_id = 0x44474849,  // "DGHI"
                                       .steps = kHistorySteps,
                                       .recovery = "",
                                       .checked_at_start = false};
  return kFormat;
}

std::string AddressKey(const IpAddress& address) {
  std::string key(1, static_cast<char>(address.bytes().size()));
  return key.append(address.bytes().begin(), address.bytes().end());
}

IpAddress AddressOfKey(const std::string& key) {
  if (key.size() == 1) return {};
  if (key.size() != 5 && key.size() != 17) throw DamagedRecord("a stored address is garbled");
  return IpAddress({reinterpret_cast<const uint8_t*>(key.data()) + 1, key.size() - 1});
}

std::string NameKey(std::string_view name) {
  return name.empty() ? "" : std::string(name.rbegin(), name.rend()) + '.';
}

std::string NameOfKey(std::string_view key) {
  return key.empty() ? "" : std::string(key.rbegin() + 1, key.rend());
}

FlowCounts CountsAt(Query& row, int first_column) {
  const auto at = [&](int offset) { return row.Integer(first_column + offset); };
  return {at(0), at(1), at(2), at(3), Time(Duration(at(4))), Time(Duration(at(5)))};
}

std::string PackHours(const DayHours& hours, int64_t day) {
  constexpr size_t kMostBytesOfAnHour = 6 * 10;
  std::array<uint8_t, 24 * kMostBytesOfAnHour> packed;
  uint8_t* end = packed.data();
  for (const FlowCounts& hour : hours) {
    if (hour.flows == 0) continue;
    const Duration since_midnight = hour.first_seen - Time(std::chrono::days(day));
    for (const int64_t value : {hour.flows, hour.failed, hour.bytes_up, hour.bytes_down,
                                since_midnight.count(), (hour.last_seen - hour.first_seen).count()})
      end = google::protobuf::io::CodedOutputStream::WriteVarint64ToArray(value, end);
  }
  return {packed.data(), end};
}

void UnpackHours(const SQLite::Column& packed, int64_t day,
                 absl::FunctionRef<void(const FlowCounts&)> take) {
  const auto* const bytes = static_cast<const uint8_t*>(packed.getBlob());
  google::protobuf::io::CodedInputStream input(bytes, packed.getBytes());
  const auto next = [&](int64_t most) {
    uint64_t value = 0;
    if (!input.ReadVarint64(&value) || value > static_cast<uint64_t>(most))
      throw DamagedRecord("a stored hour is garbled");
    return static_cast<int64_t>(value);
  };
  while (input.CurrentPosition() < packed.getBytes()) {
    FlowCounts hour;
    for (int64_t* count : {&hour.flows, &hour.failed, &hour.bytes_up, &hour.bytes_down})
      *count = next(FlowCounts::kMost);
    hour.first_seen =
        Time(std::chrono::days(day)) + Duration(next(Duration(std::chrono::days(1)).count() - 1));
    hour.last_seen = hour.first_seen + Duration(next(INT64_MAX / 2));
    take(hour);
  }
}

}  // namespace driftgate
