#pragma once

#include <span>

#include "lib/base/status.h"

namespace SQLite {
class Database;
}

namespace driftgate {

// One kind of database that a Store can keep. Each has the tables `commits` and `clock`.
struct StoreFormat {
  // For messages, such as "the state store".
  const char* title;
  int application_id;
  // Each makes a format of the one before.
  std::span<const char* const> steps;
  // How to get back what a damaged file held, with {} for its path. It may be empty.
  const char* recovery;
  // Whether every page is read when it is opened.
  bool checked_at_start;
};

const StoreFormat& StateFormat();

// Refuses, without writing to it, a database that is not ours or is of a later release. Throws
// for one that is empty.
absl::Status CheckFormat(SQLite::Database& db, const StoreFormat& format);

// Brings an empty or earlier database to the present format. Call it inside a transaction.
void Migrate(SQLite::Database& db, const StoreFormat& format);

}  // namespace driftgate
