#pragma once

#include <cstdint>
#include <string>

#include "lib/base/file.h"

namespace driftgate {

// A small file beside the store that says how many transactions the store has committed.
//
// SQLite takes a missing file for a new database, and a write-ahead log that is missing, cut short
// or damaged for a shorter one, all without an error. The seal is written after each commit, so a
// store that has fewer commits than its seal has lost some.
class Seal {
 public:
  // state.seal, for state.db.
  static std::string PathFor(const std::string& store_path);

  // The fewest commits that the store must have; 0 without a seal. After a reboot, commits that
  // were not yet synced are not expected.
  static absl::StatusOr<int64_t> Expected(const std::string& store_path);

  // Creates or updates the seal of a store whose `commits` are all synced.
  static absl::StatusOr<Seal> Open(const std::string& store_path, int64_t commits);

  void Note(int64_t commits, bool synced);
  bool all_synced() const { return synced_ == commits_; }

 private:
  bool Write() const;

  File file_;
  int64_t commits_ = 0;
  int64_t synced_ = 0;
};

}  // namespace driftgate
