#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "driftgate/v1/indicator_service.pb.h"
#include "lib/base/time.h"

namespace SQLite {
class Database;
}

namespace driftgate {

// Lists of indicators, one for each source. A fleet's sensor has its coordinator's.
class IndicatorTable {
 public:
  // A list in force, by the SHA-256 of its packed form.
  struct Held {
    v1::IndicatorList list;
    std::string sha256;
    int64_t size_bytes = 0;
  };

  explicit IndicatorTable(SQLite::Database& db) : db_(db) {}

  // Replaces the list of the same source, and sets the id. `packed` is from Indicators::Pack.
  void Put(v1::IndicatorList& list, const std::string& packed);
  // Drops the list's indicators, and makes it expire by `time`.
  void End(v1::IndicatorList& list, Time time);

  // Those that have not been ended, even if their time is up. From the oldest.
  std::vector<Held> InForce() const;
  std::optional<std::string> Packed(const std::string& sha256) const;
  // Ended ones too, from the newest.
  std::vector<v1::IndicatorList> List(int64_t before, int limit) const;
  // By source, from the stored incidents.
  std::map<std::string, v1::IndicatorMatches> Matches() const;

 private:
  SQLite::Database& db_;
};

}  // namespace driftgate
