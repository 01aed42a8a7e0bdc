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

// Tokens in force and revoked ones, without their secrets.
class TokenTable {
 public:
  explicit TokenTable(SQLite::Database& db) : db_(db) {}

  // Gives the token its id.
  void Add(v1::Token& token, const std::string& hash);
  void Update(const v1::Token& token);
  TokensByHash InForce() const;
  // Removes the revoked tokens that are not among the latest `count` made.
  void Prune(int64_t count);
  // Up to `limit` numbered under `before`, newest first.
  std::vector<v1::Token> List(int64_t before, int limit) const;

 private:
  SQLite::Database& db_;
};

}  // namespace driftgate
