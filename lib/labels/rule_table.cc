#include "lib/labels/rule_table.h"

#include "lib/store/sql.h"

namespace driftgate {

namespace {

void CountFlows(const SQLite::Database& db, v1::LabelRule& rule) {
  rule.set_flows(
      Query(db, "SELECT count(*) FROM current_labels WHERE rule_id = ? AND label != 0", rule.id())
          .OneInteger());
}

}  // namespace

void RuleTable::Put(v1::LabelRule& rule) {
  if (rule.id() == 0) rule.set_id(Query(db_, "SELECT max(id) FROM label_rules").OneInteger() + 1);
  Query(db_, "REPLACE INTO label_rules VALUES (?, ?, ?)", rule.id(), !rule.has_retract_time(), rule)
      .exec();
}

absl::StatusOr<v1::LabelRule> RuleTable::Get(int64_t id) const {
  auto rule = Query(db_, "SELECT rule FROM label_rules WHERE id = ?", id).One<v1::LabelRule>();
  if (!rule) return NotFound("there is no rule {}; `driftgate labels rules` lists them", id);
  CountFlows(db_, *rule);
  return *std::move(rule);
}

std::vector<v1::LabelRule> RuleTable::InForce() const {
  return Query(db_, "SELECT rule FROM label_rules WHERE in_force ORDER BY id").All<v1::LabelRule>();
}

std::vector<v1::LabelRule> RuleTable::List(int64_t before, int limit) const {
  auto rules = Query(db_, "SELECT rule FROM label_rules WHERE id < ? ORDER BY id DESC LIMIT ?",
                     before, limit)
                   .All<v1::LabelRule>();
  for (v1::LabelRule& rule : rules) CountFlows(db_, rule);
  return rules;
}

void RuleTable::Prune(int64_t count) {
  Query(db_,
        "DELETE FROM label_rules WHERE id <= (SELECT max(id) FROM label_rules) - ? "
        "AND NOT in_force",
        count)
      .exec();
}

void RuleTable::AddHit(const v1::SignatureHit& hit) {
  constexpr int64_t kHitsKept = 100'000;
  Query(db_, "INSERT OR IGNORE INTO signature_hits VALUES (NULL, ?, ?, ?)", hit.community_id(),
        FromProto(hit.time()), hit.signature_id())
      .exec();
  Query(db_, "DELETE FROM signature_hits WHERE id <= (SELECT max(id) FROM signature_hits) - ?",
        kHitsKept)
      .exec();
}

std::vector<int64_t> RuleTable::SignaturesOf(const std::string& community_id, Time first,
                                             Time last) const {
  return Query(db_,
               "SELECT DISTINCT signature_id FROM signature_hits WHERE community_id = ? AND time "
               "BETWEEN ? AND ?",
               community_id, first, last)
      .AllIntegers();
}

}  // namespace driftgate
