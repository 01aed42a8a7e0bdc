#include "lib/history/window_table.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "lib/base/codec.h"
#include "lib/base/text.h"
#include "lib/store/sql.h"

namespace driftgate {
namespace {

constexpr size_t kMaxWindowBytes = 1 << 30;

static_assert(std::endian::native == std::endian::little, "window_keys holds integers as they are");

uint32_t KeyOf(std::string_view id) { return static_cast<uint32_t>(StableHash(id)); }

std::vector<uint32_t> KeysOf(const internal::Window& window) {
  std::vector<uint32_t> keys;
  for (const v1::ScoredFlow* scored : SampledFlows(window)) {
    const v1::Flow& flow = scored->flow();
    if (!flow.source_id().empty()) keys.push_back(KeyOf(flow.source_id()));
    if (const auto id = CommunityIdOf(flow)) keys.push_back(KeyOf(*id));
  }
  std::ranges::sort(keys);
  return keys;
}

int64_t BytesSoFar(const SQLite::Database& db) {
  return Query(db, "SELECT bytes_so_far FROM windows ORDER BY number DESC LIMIT 1").OneInteger();
}

std::vector<RetainedWindow> OldestFirst(Query& newest_first) {
  std::vector<RetainedWindow> windows;
  while (newest_first.executeStep())
    windows.push_back({newest_first.Integer(0), newest_first.Integer(1)});
  std::ranges::reverse(windows);
  return windows;
}

}  // namespace

void WindowTable::Add(const v1::WindowSummary& summary, const internal::Window& window, Time now) {
  const std::string record = Compress(window.SerializeAsString());
  const std::vector<uint32_t> keys = KeysOf(window);
  const Blob key_bytes{
      {reinterpret_cast<const char*>(keys.data()), keys.size() * sizeof(uint32_t)}};
  Query(db_, "INSERT INTO windows VALUES (?, ?, ?, ?, ?, ?, ?, ?)", summary.number(),
        window.sensor(), window.run(), window.first_flow(), window.flows(),
        FromProto(summary.end()), SteadyTime(db_, now),
        BytesSoFar(db_) + std::ssize(record) + std::ssize(key_bytes.bytes))
      .exec();
  Query(db_, "INSERT INTO window_records VALUES (?, ?)", summary.number(), Blob{record}).exec();
  Query(db_, "INSERT INTO window_keys VALUES (?, ?)", summary.number(), key_bytes).exec();
  Query(db_, "INSERT INTO window_summaries VALUES (?, ?)", summary.number(), summary).exec();
}

void WindowTable::Update(const v1::WindowSummary& summary) {
  Query(db_, "UPDATE window_summaries SET summary = ? WHERE number = ?", summary, summary.number())
      .exec();
}

void WindowTable::Prune(const RetentionOptions& retention, Time now) {
  // Both scans run from the oldest and stop at the first window that they would keep.
  const int64_t first_young =
      Query(db_, "SELECT number FROM windows WHERE store_time >= ? ORDER BY number LIMIT 1",
            SteadyTime(db_, now) - retention.max_age)
          .OneInteger();
  const int64_t last_over =
      Query(db_, "SELECT number FROM windows WHERE bytes_so_far >= ? ORDER BY number LIMIT 1",
            BytesSoFar(db_) - (retention.max_megabytes << 20))
          .OneInteger();
  const bool all_fit = BytesSoFar(db_) <= retention.max_megabytes << 20;
  const int64_t first_kept =
      std::max(first_young == 0 ? LastNumber() : first_young, all_fit ? 0 : last_over + 1);
  Query(db_, "DELETE FROM windows WHERE number < ?", std::min(first_kept, LastNumber())).exec();
}

void WindowTable::PruneSummaries(int64_t count) {
  KeepNewest(db_, "window_summaries", "number", count);
}

void WindowTable::DropAll() { Query(db_, "DELETE FROM windows").exec(); }

std::vector<RetainedWindow> WindowTable::Retained(int64_t first_number, Time since,
                                                  int limit) const {
  Query query(db_,
              "SELECT number, flows FROM windows WHERE number >= ? AND end_time > ? ORDER BY "
              "number DESC LIMIT ?",
              first_number, since, limit);
  return OldestFirst(query);
}

std::vector<RetainedWindow> WindowTable::RetainedOf(const std::string& sensor, int64_t first_number,
                                                    Time since, int limit) const {
  Query query(db_,
              "SELECT number, flows FROM windows WHERE sensor = ? AND number >= ? AND end_time > ? "
              "ORDER BY number DESC LIMIT ?",
              sensor, first_number, since, limit);
  return OldestFirst(query);
}

internal::Window WindowTable::Load(int64_t number) const {
  Query query(db_, "SELECT record FROM window_records WHERE number = ?", number);
  if (!query.executeStep()) return {};
  const absl::StatusOr<std::string> record = Decompress(query.Text(0), kMaxWindowBytes);
  if (!record.ok())
    throw DamagedRecord(fmt::format("window {}: {}", number, MessageOf(record.status())));
  return Query::ParseRecord<internal::Window>(*record);
}

int64_t WindowTable::NumberOf(const FlowId& id) const {
  Query query(db_,
              "SELECT number, first_flow + flows FROM windows WHERE run = ? AND first_flow <= ? "
              "ORDER BY first_flow DESC LIMIT 1",
              std::string(id.run), id.number);
  return query.executeStep() && id.number < query.Integer(1) ? query.Integer(0) : 0;
}

std::vector<int64_t> WindowTable::WindowsWith(const std::vector<std::string>& ids) const {
  if (ids.empty()) return {};
  std::vector<uint32_t> wanted(ids.size());
  std::ranges::transform(ids, wanted.begin(), KeyOf);
  std::vector<int64_t> numbers;
  std::vector<uint32_t> keys;
  for (Query query(
           db_,
           "SELECT number, hashes FROM window_keys WHERE length(hashes) >= 4 ORDER BY number DESC");
       query.executeStep();) {
    const SQLite::Column blob = query.getColumn(1);
    keys.resize(blob.getBytes() / sizeof(uint32_t));
    std::memcpy(keys.data(), blob.getBlob(), keys.size() * sizeof(uint32_t));
    if (std::ranges::any_of(wanted,
                            [&](uint32_t key) { return std::ranges::binary_search(keys, key); })) {
      numbers.push_back(query.Integer(0));
    }
  }
  return numbers;
}

std::vector<int64_t> WindowTable::NumbersBefore(int64_t before, Time since, int limit) const {
  return Query(db_,
               "SELECT number FROM windows WHERE number < ? AND end_time >= ? ORDER BY number DESC "
               "LIMIT ?",
               before, since, limit)
      .AllIntegers();
}

bool WindowTable::IsStillOpen(const FlowId& id) const {
  Query query(db_,
              "SELECT run, first_flow + flows FROM windows WHERE sensor = "
              "(SELECT sensor FROM windows WHERE run = ?) ORDER BY number DESC LIMIT 1",
              std::string(id.run));
  return query.executeStep() && query.Text(0) == id.run && id.number >= query.Integer(1);
}

Time WindowTable::StoreTime(int64_t number) const {
  return Time(
      Duration(Query(db_,
                     "SELECT store_time - wall_offset FROM windows, clock WHERE number >= ? "
                     "ORDER BY number LIMIT 1",
                     number)
                   .OneInteger()));
}

int64_t WindowTable::LastNumber() const {
  return Query(db_, "SELECT max(number) FROM window_summaries").OneInteger();
}

std::vector<v1::WindowSummary> WindowTable::ListSummaries(int64_t before, int limit) const {
  return Query(db_,
               "SELECT summary FROM window_summaries WHERE number < ? ORDER BY number DESC LIMIT ?",
               before, limit)
      .All<v1::WindowSummary>();
}

void WindowTable::VisitSummaries(const std::function<bool(const v1::WindowSummary&)>& visit) const {
  // Allocating is most of the cost of parsing, and an arena on one block does none.
  alignas(8) std::array<char, 4096> block;
  for (Query query(db_, "SELECT summary FROM window_summaries ORDER BY number DESC");
       query.executeStep();) {
    google::protobuf::Arena arena(block.data(), block.size());
    auto& summary = *google::protobuf::Arena::CreateMessage<v1::WindowSummary>(&arena);
    const SQLite::Column blob = query.getColumn(0);
    if (!summary.ParseFromArray(blob.getBlob(), blob.getBytes()))
      throw DamagedRecord("a stored window summary is garbled");
    if (!visit(summary)) return;
  }
}

}  // namespace driftgate
