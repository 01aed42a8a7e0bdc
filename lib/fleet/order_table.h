#pragma once

#include <optional>
#include <string>

#include "driftgate/internal/fleet.pb.h"

namespace SQLite {
class Database;
}

namespace driftgate {

// The order that a coordinator last gave or a sensor last took, and a sensor's copies of its
// bundles.
class OrderTable {
 public:
  explicit OrderTable(SQLite::Database& db) : db_(db) {}

  // Empty if there has been none.
  internal::Order Last() const;
  // Drops the bundles that it does not name.
  void Put(const internal::Order& order);

  std::optional<std::string> Bundle(const std::string& sha256) const;
  void PutBundle(const std::string& sha256, const std::string& bytes);

 private:
  SQLite::Database& db_;
};

}  // namespace driftgate
