#include "lib/access/token_table.h"

#include "lib/store/sql.h"

namespace driftgate {

void TokenTable::Add(v1::Token& token, const std::string& hash) {
  token.set_id(Query(db_, "SELECT max(id) FROM tokens").OneInteger() + 1);
  Query(db_, "INSERT INTO tokens VALUES (?, ?, 1, ?)", token.id(), Blob{hash}, token).exec();
}

void TokenTable::Update(const v1::Token& token) {
  Query(db_, "UPDATE tokens SET in_force = ?, token = ? WHERE id = ?", !token.has_revoke_time(),
        token, token.id())
      .exec();
}

TokensByHash TokenTable::InForce() const {
  TokensByHash tokens;
  for (Query query(db_, "SELECT hash, token FROM tokens WHERE in_force"); query.executeStep();)
    tokens.emplace(query.Text(0), query.Parse<v1::Token>(1));
  return tokens;
}

std::vector<v1::Token> TokenTable::List(int64_t before, int limit) const {
  return Query(db_, "SELECT token FROM tokens WHERE id < ? ORDER BY id DESC LIMIT ?", before, limit)
      .All<v1::Token>();
}

void TokenTable::Prune(int64_t count) {
  Query(db_, "DELETE FROM tokens WHERE id <= (SELECT max(id) FROM tokens) - ? AND NOT in_force",
        count)
      .exec();
}

}  // namespace driftgate
