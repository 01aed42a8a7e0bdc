#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "driftgate/internal/fleet.pb.h"
#include "lib/base/status.h"

namespace SQLite {
class Database;
}

namespace driftgate {

// All that a sensor's flows have brought about since its last checkpoint, and the places in their
// sources that they came up to. It is stored in one transaction. So after a crash, each flow either
// has had all its effects and is not read again, or has had none and is.
struct Checkpoint {
  std::vector<internal::Window> windows;
  internal::Findings findings;
  internal::Unfinished unfinished;
  // By the source's name. See LiveSource::Checkpoint.
  std::map<std::string, std::string> places;
  // See StateTables::Save.
  std::vector<std::string> records;
  // Whether `records` and `places` hold everything, and not only what has changed.
  bool whole = false;
};

// What a sensor needs of its checkpoints to go on after a restart.
class CheckpointTable {
 public:
  explicit CheckpointTable(SQLite::Database& db) : db_(db) {}

  // Its windows and findings are for the caller to store.
  void Put(const Checkpoint& checkpoint);

  internal::Unfinished Unfinished() const;
  std::map<std::string, std::string> Places() const;
  // Stops at the first failure of `take`.
  absl::Status ForEachRecord(const std::function<absl::Status(std::string_view)>& take) const;

 private:
  SQLite::Database& db_;
};

}  // namespace driftgate
