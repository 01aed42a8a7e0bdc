#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "lib/base/status.h"

namespace SQLite {
class Database;
}

namespace driftgate {

// Whether a transaction failed through the disk or the database, and not through what it was asked.
bool IsStoreFailure(const absl::Status& status);

enum class Durability : uint8_t {
  // On disk before Transact returns.
  kSynced,
  // Survives a crash of the process. A power cut may undo it, whole.
  kDeferred,
};

// All of a daemon's state, in one SQLite database. Not thread-safe.
class Store {
 public:
  // Creates or upgrades the file. A damaged one is refused with DataLoss and left as it is. The
  // caller makes sure that no other process has it open.
  static absl::StatusOr<std::unique_ptr<Store>> Open(const std::string& path);
  // A store that vanishes when it is closed.
  static absl::StatusOr<std::unique_ptr<Store>> OpenTemporary() { return Open(""); }
  ~Store();

  // Writes the store at `path`, as it is at one moment, to a new file. It may be in use meanwhile.
  static absl::Status Copy(const std::string& path, const std::string& to);
  // With its write-ahead log.
  static int64_t BytesOnDisk(const std::string& path);

  // Keeps all that `work` wrote or, if it or the disk fails, none of it. Once the database has
  // been found damaged, nothing more is written to it.
  //
  // `work` takes a reference to a table, or to a struct of tables, and returns a status. Those are
  // valid only inside the transaction. A table's method that meets a disk error or a damaged
  // record does not return: the transaction fails with the cause.
  //
  //   store.Transact([&](EventLog& events) { events.Append(event); return absl::OkStatus(); });
  template <typename Work>
  absl::Status Transact(const Work& work, Durability durability = Durability::kSynced) {
    return Write(WithTables(std::function(work)), durability);
  }

  // Rises with each row that a transaction writes, whether or not that is kept.
  int64_t changes() const;

 private:
  using Statements = std::function<absl::Status(SQLite::Database&)>;

  template <typename TableSet>
  static Statements WithTables(std::function<absl::Status(TableSet&)> work) {
    return [work = std::move(work)](SQLite::Database& db) {
      TableSet tables(db);
      return work(tables);
    };
  }

  Store() = default;

  absl::Status Write(const Statements& work, Durability durability);
  // Throws.
  absl::Status Attempt(const Statements& work, Durability durability);

  std::unique_ptr<SQLite::Database> db_;
  Durability durability_ = Durability::kSynced;
  absl::Status damage_;
};

}  // namespace driftgate
