#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "driftgate/v1/admin_service.pb.h"

namespace SQLite {
class Database;
}

namespace driftgate {

// By the SHA-256 of each one's secret.
using TokensByHash = std::map<std::string, v1::Token>;

// Every token that was ever made, without its secret.
class TokenTable {
 public:
  explicit TokenTable(SQLite::Database& db) : db_(db) {}

  // Gives the token its id.
  void Add(v1::Token& token, const std::string& hash);
  void Update(const v1::Token& token);
  TokensByHash InForce() const;
  // Up to `limit` numbered under `before`, newest first.
  std::vector<v1::Token> List(int64_t before, int limit) const;

 private:
  SQLite::Database& db_;
};

}  // namespace driftgate
