#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "driftgate/v1/label.pb.h"
#include "lib/base/status.h"
#include "lib/base/time.h"

namespace SQLite {
class Database;
}

namespace driftgate {

// Bulk label rules, and the latest 100,000 signature hits that they may match.
class RuleTable {
 public:
  explicit RuleTable(SQLite::Database& db) : db_(db) {}

  // Gives a rule that has no id the next one.
  void Put(v1::LabelRule& rule);
  absl::StatusOr<v1::LabelRule> Get(int64_t id) const;
  // Oldest first.
  std::vector<v1::LabelRule> InForce() const;
  // Up to `limit` numbered under `before`, newest first.
  std::vector<v1::LabelRule> List(int64_t before, int limit) const;

  // Removes the retracted rules that are not among the latest `count` made.
  void Prune(int64_t count);

  void AddHit(const v1::SignatureHit& hit);
  // The signatures that alerted on this Community ID between the two times.
  std::vector<int64_t> SignaturesOf(const std::string& community_id, Time first, Time last) const;

 private:
  SQLite::Database& db_;
};

}  // namespace driftgate
