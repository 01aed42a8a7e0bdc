#pragma once

#include "lib/base/status.h"

namespace SQLite {
class Database;
}

namespace driftgate {

// Refuses, without writing to it, a database that is not ours or is of a later release. Throws
// for one that is empty.
absl::Status CheckFormat(SQLite::Database& db);

// Brings an empty or earlier database to the present format. Call it inside a transaction.
void Migrate(SQLite::Database& db);

}  // namespace driftgate
