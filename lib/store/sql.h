// Statements and stored messages, for the files that define tables. All of this throws;
// Store::Transact turns that into a status.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <SQLiteCpp/Database.h>
#include <SQLiteCpp/Statement.h>
#include <fmt/core.h>
#include <google/protobuf/message.h>

#include "lib/base/time.h"

namespace driftgate {

// What the database holds is not what was written.
struct DamagedRecord : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Blob {
  std::string_view bytes;
};

// A statement with its parameters bound in order.
class Query : public SQLite::Statement {
 public:
  template <typename... Values>
  Query(const SQLite::Database& db, const std::string& sql, const Values&... values)
      : Statement(db, sql) {
    With(values...);
  }

  // Readies it to run again, with these parameters.
  template <typename... Values>
  Query& With(const Values&... values) {
    reset();
    [[maybe_unused]] int index = 0;
    (Bind(++index, values), ...);
    return *this;
  }

  int64_t Integer(int column) { return getColumn(column).getInt64(); }
  std::string Text(int column) { return getColumn(column).getString(); }

  template <typename Message>
  Message Parse(int column) {
    return ParseRecord<Message>(Text(column));
  }

  template <typename Message>
  static Message ParseRecord(const std::string& bytes) {
    Message message;
    if (!message.ParseFromString(bytes))
      throw DamagedRecord("a stored " + message.GetTypeName() + " is garbled");
    return message;
  }

  // These run the statement and read its first column.
  int64_t OneInteger() { return executeStep() ? Integer(0) : 0; }

  std::vector<int64_t> AllIntegers() {
    std::vector<int64_t> values;
    while (executeStep()) values.push_back(Integer(0));
    return values;
  }
  template <typename Message>
  std::optional<Message> One() {
    return executeStep() ? std::optional(Parse<Message>(0)) : std::nullopt;
  }

  template <typename Message>
  std::vector<Message> All() {
    std::vector<Message> messages;
    while (executeStep()) messages.push_back(Parse<Message>(0));
    return messages;
  }

 private:
  void Bind(int index, int64_t value) { bind(index, value); }
  void Bind(int index, const std::string& text) { bind(index, text); }
  void Bind(int index, Time time) { bind(index, int64_t{time.time_since_epoch().count()}); }
  // A null pointer would bind NULL, not an empty blob.
  void Bind(int index, Blob blob) {
    bind(index, blob.bytes.empty() ? "" : blob.bytes.data(), static_cast<int>(blob.bytes.size()));
  }
  void Bind(int index, const google::protobuf::Message& message) {
    Bind(index, Blob{message.SerializeAsString()});
  }
};

// Deletes all but the `count` rows that have the highest `key`. Keys must have no gaps.
inline void KeepNewest(const SQLite::Database& db, std::string_view table, std::string_view key,
                       int64_t count) {
  Query(db, fmt::format("DELETE FROM {0} WHERE {1} <= (SELECT max({1}) FROM {0}) - ?", table, key),
        count)
      .exec();
}

// What the store's own clock shows when the wall clock shows `wall`. Every column that a budget or
// a retention limit looks at holds this time; see SteadyClock.
inline Time SteadyTime(const SQLite::Database& db, Time wall) {
  return wall + Duration(Query(db, "SELECT wall_offset FROM clock").OneInteger());
}

}  // namespace driftgate
