#include "lib/fleet/order_table.h"

#include <algorithm>
#include <vector>

#include "lib/store/sql.h"

namespace driftgate {

internal::Order OrderTable::Last() const {
  return Query(db_, "SELECT message FROM checkpoints WHERE name = 'order'")
      .One<internal::Order>()
      .value_or(internal::Order());
}

void OrderTable::Put(const internal::Order& order) {
  Query(db_, "REPLACE INTO checkpoints VALUES ('order', ?)", order).exec();
  std::vector<std::string> unnamed;
  for (Query held(db_, "SELECT sha256 FROM order_bundles"); held.executeStep();) {
    if (std::ranges::count(order.bundles(), held.Text(0), &internal::BundleDigest::sha256) == 0)
      unnamed.push_back(held.Text(0));
  }
  for (const std::string& sha256 : unnamed)
    Query(db_, "DELETE FROM order_bundles WHERE sha256 = ?", Blob{sha256}).exec();
}

std::optional<std::string> OrderTable::Bundle(const std::string& sha256) const {
  Query query(db_, "SELECT bundle FROM order_bundles WHERE sha256 = ?", Blob{sha256});
  return query.executeStep() ? std::optional(query.Text(0)) : std::nullopt;
}

void OrderTable::PutBundle(const std::string& sha256, const std::string& bytes) {
  Query(db_, "REPLACE INTO order_bundles VALUES (?, ?)", Blob{sha256}, Blob{bytes}).exec();
}

}  // namespace driftgate
