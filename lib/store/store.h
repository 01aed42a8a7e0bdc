#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lib/base/status.h"
#include "lib/store/clock.h"
#include "lib/store/connection_pool.h"
#include "lib/store/migrations.h"
#include "lib/store/seal.h"

namespace driftgate {

// Whether a transaction failed through the disk or the database, and not through what it was asked.
bool IsStoreFailure(const absl::Status& status);

enum class Durability : uint8_t {
  // On disk before Transact returns, with all that was committed before it.
  kSynced,
  // Survives a crash of the process. A power cut may undo it, whole.
  kDeferred,
};

// A daemon's state, or its history, in one SQLite database. One thread at a time writes. Read and
// BackUp may be called from any thread meanwhile, unless the store is temporary.
class Store {
 public:
  // Creates or upgrades the file. A store that is damaged, empty, gone or behind its Seal is
  // refused with DataLoss and left as it is. The caller makes sure that no other process writes to
  // it.
  static absl::StatusOr<std::unique_ptr<Store>> Open(const std::string& path,
                                                     const StoreFormat& format = StateFormat());
  // A store that vanishes when it is closed.
  static absl::StatusOr<std::unique_ptr<Store>> OpenTemporary();
  // Copies the database at `from` to the new file `to`, checks its pages and indexes, and opens it
  // without a seal.
  static absl::StatusOr<std::unique_ptr<Store>> OpenCopy(const std::string& from,
                                                         const std::string& to,
                                                         const StoreFormat& format = StateFormat());
  ~Store();

  // With its write-ahead log.
  static int64_t BytesOnDisk(const std::string& path);

  // Keeps all that `work` wrote or, if it or the disk fails, none of it. Once the database has
  // been found damaged, or its files are removed or replaced, nothing more is written to it.
  //
  // `work` takes a reference to a table, or to a struct of tables, and returns a status. Those are
  // valid only inside the transaction. A table's method that meets a disk error or a damaged
  // record does not return: the transaction fails with the cause.
  //
  //   store.Transact([&](EventLog& events) { events.Append(event); return absl::OkStatus(); });
  //
  // `publish` runs if it commits, before any reader can see the commit.
  template <typename Work>
  absl::Status Transact(const Work& work, Durability durability = Durability::kSynced,
                        const std::function<void()>& publish = nullptr) {
    return RunWrite(WithTables(std::function(work)), durability, publish);
  }

  // Runs `work` on the store as it is at one moment, through a read-only connection. It holds up
  // neither the writer nor other readers. `fetch` runs at that moment, so it finds just what the
  // transactions that `work` sees have published.
  template <typename Work>
  absl::Status Read(const Work& work, const std::function<void()>& fetch = nullptr) const {
    return RunRead(WithTables(std::function(work)), fetch);
  }

  // Writes the store as it is at one moment to a new file, which is not synced.
  absl::Status BackUp(const std::string& to) const;

  // Sets the SteadyClock for the transactions that follow, and returns how far the wall clock has
  // jumped. For the writing thread.
  Duration SetTime(const MachineTime& now) { return clock_.Set(now); }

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

  explicit Store(const StoreFormat& format);

  absl::Status RunWrite(const Statements& work, Durability durability,
                        const std::function<void()>& publish);
  absl::Status RunRead(const Statements& work, const std::function<void()>& fetch) const;
  // Turns exceptions into statuses, and remembers damage to the database.
  absl::Status Guarded(const std::function<absl::Status()>& work) const;

  // These throw. `check` names the pragma that checks the pages, or is null.
  absl::Status Load(const std::string& path, int64_t expected_commits, const char* check);
  absl::Status OpenSealed(const std::string& path);
  void RequireOwnFiles() const;

  void Checkpoint();

  const StoreFormat& format_;
  // Empty for a temporary store.
  std::string path_;
  // The inodes of the database and of its log.
  std::vector<uint64_t> inodes_;
  std::unique_ptr<SQLite::Database> db_;
  // Closed before `db_`: the last connection must be able to write the log into the database.
  mutable std::optional<ConnectionPool> readers_;
  std::optional<Seal> seal_;
  SteadyClock clock_;
  Durability durability_ = Durability::kSynced;
  int log_pages_ = 0;
  // The log's length when a checkpoint last waited in vain for readers.
  int log_pages_at_wait_ = 0;

  // Held while a transaction commits and publishes, and while a reader takes its snapshot.
  mutable std::mutex commit_mutex_;
  mutable std::mutex damage_mutex_;
  // Guarded by `damage_mutex_`.
  mutable absl::Status damage_;
};

}  // namespace driftgate
