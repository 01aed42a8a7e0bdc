#include "lib/store/store.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include <SQLiteCpp/Transaction.h>
#include <sqlite3.h>

#include "lib/base/state_files.h"
#include "lib/base/text.h"
#include "lib/store/migrations.h"
#include "lib/store/sql.h"

namespace driftgate {
namespace {

// How long a connection waits for a lock, which only another program holds for long.
constexpr int kBusyMilliseconds = 5000;
// In pages of 4 KiB. See Store::Checkpoint.
constexpr int kCheckpointPages = 1000;
constexpr int kStarvedLogPages = 16'384;

// The store's files are no longer the ones that it opened.
struct LostFile : DamagedRecord {
  using DamagedRecord::DamagedRecord;
};

absl::Status Damaged(const char* title, const char* how) {
  return DataLoss("{} is damaged: {}", title, how);
}

absl::Status StatusOfError(const char* title, const SQLite::Exception& error) {
  switch (error.getErrorCode() & 0xff) {
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
      return Damaged(title, error.what());
    case SQLITE_FULL:
      return absl::ResourceExhaustedError(fmt::format(
          "{} failed: its disk is full; nothing was stored, so free some space and try again",
          title));
    case SQLITE_CONSTRAINT:
    case SQLITE_TOOBIG:
      if (error.getExtendedErrorCode() == SQLITE_CONSTRAINT_COMMITHOOK) break;
      // No retry would mend these.
      return InvalidArgument("{} refuses it: {}", title, error.what());
    default:
      break;
  }
  return absl::UnavailableError(fmt::format("{} failed: {}", title, error.what()));
}

// -1 if there is no such file.
int64_t SizeOf(const std::string& path) {
  struct stat file{};
  return stat(path.c_str(), &file) == 0 ? file.st_size : -1;
}

std::vector<uint64_t> InodesOf(const std::string& path) {
  std::vector<uint64_t> inodes;
  for (const std::string& name : {path, path + "-wal"}) {
    if (struct stat file{}; stat(name.c_str(), &file) == 0) inodes.push_back(file.st_ino);
  }
  return inodes;
}

// SQLite would take a name that begins with "file:" for a URI, and ":memory:" for no file.
std::string PlainName(const std::string& path) {
  return path.empty() || path.starts_with('/') ? path : "./" + path;
}

std::unique_ptr<SQLite::Database> Connect(const std::string& path, int mode) {
  return std::make_unique<SQLite::Database>(PlainName(path), mode | SQLite::OPEN_NOMUTEX,
                                            kBusyMilliseconds);
}

// Closing a database otherwise writes its log into it, and removes the log.
void KeepLogOnClose(SQLite::Database& db, bool keep) {
  sqlite3_db_config(db.getHandle(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, keep ? 1 : 0, nullptr);
}

std::string OneText(const SQLite::Database& db, const std::string& sql) {
  Query query(db, sql);
  return query.executeStep() ? query.Text(0) : "";
}

void MigrateWhole(SQLite::Database& db, const StoreFormat& format) {
  SQLite::Transaction transaction(db, SQLite::TransactionBehavior::IMMEDIATE);
  Migrate(db, format);
  transaction.commit();
}

int64_t CountCommit(const SQLite::Database& db) {
  Query(db, "UPDATE commits SET count = count + 1").exec();
  return Query(db, "SELECT count FROM commits").OneInteger();
}

// It takes its name only once it is whole, so an empty file is always one that was emptied.
absl::Status CreateStoreFile(const std::string& path, const StoreFormat& format) {
  const std::string draft = path + ".new";
  for (const char* suffix : {"", "-journal"}) std::remove((draft + suffix).c_str());
  MigrateWhole(*Connect(draft, SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE), format);
  if (std::rename(draft.c_str(), path.c_str()) != 0) return FileError("create", path);
  return SyncFolderOf(path);
}

}  // namespace

bool IsStoreFailure(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsResourceExhausted(status) ||
         absl::IsDataLoss(status);
}

absl::StatusOr<std::unique_ptr<Store>> Store::Open(const std::string& path,
                                                   const StoreFormat& format) {
  std::unique_ptr<Store> store(new Store(format));
  absl::Status opened = store->Guarded([&] { return store->OpenSealed(path); });
  if (absl::IsDataLoss(opened)) {
    opened =
        DataLoss("{}; it is left as it is. {}To start anew on purpose, move {}.* away",
                 MessageOf(opened), fmt::format(fmt::runtime(format.recovery), Printable(path)),
                 Printable(std::filesystem::path(path).replace_extension().string()));
  }
  RETURN_IF_ERROR(At(Printable(path), opened));
  return store;
}

absl::StatusOr<std::unique_ptr<Store>> Store::OpenTemporary() {
  std::unique_ptr<Store> store(new Store(StateFormat()));
  const auto create = [&] {
    store->db_ = Connect("", SQLite::OPEN_READWRITE);
    store->db_->exec("PRAGMA foreign_keys = ON");
    MigrateWhole(*store->db_, store->format_);
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(At("the temporary store", store->Guarded(create)));
  return store;
}

absl::StatusOr<std::unique_ptr<Store>> Store::OpenCopy(const std::string& from,
                                                       const std::string& to,
                                                       const StoreFormat& format) {
  if (SizeOf(from) == 0) return DataLoss("it is empty");
  std::unique_ptr<Store> store(new Store(format));
  RETURN_IF_ERROR(store->Guarded([&] {
    Query(*Connect(from, SQLite::OPEN_READONLY), "VACUUM INTO ?", PlainName(to)).exec();
    RETURN_IF_ERROR(store->Load(to, 0, "integrity_check"));
    // VACUUM INTO does not sync. With something in the log, closing the copy does.
    CountCommit(*store->db_);
    return absl::OkStatus();
  }));
  return store;
}

absl::Status Store::OpenSealed(const std::string& path) {
  ASSIGN_OR_RETURN(const int64_t expected, Seal::Expected(path));
  const int64_t size = SizeOf(path);
  const int64_t log_size = SizeOf(path + "-wal");
  if (size == 0) throw DamagedRecord("its file is empty");
  if (size < 0 && (expected > 0 || log_size > 0)) throw DamagedRecord("its file is gone");
  // A store from before seals. SQLite never leaves the log's index without the log.
  if (size > 0 && expected == 0 && log_size < 0 && SizeOf(path + "-shm") > 0)
    throw DamagedRecord("its write-ahead log is gone");
  if (size < 0) RETURN_IF_ERROR(CreateStoreFile(path, format_));
  RETURN_IF_ERROR(Load(path, expected, format_.checked_at_start ? "quick_check" : nullptr));
  // This commit syncs whatever a crashed process left unsynced.
  ASSIGN_OR_RETURN(seal_, Seal::Open(path, CountCommit(*db_)));
  return absl::OkStatus();
}

absl::Status Store::Load(const std::string& path, int64_t expected_commits, const char* check) {
  db_ = Connect(path, SQLite::OPEN_READWRITE);
  SQLite::Database& db = *db_;
  KeepLogOnClose(db, true);
  RETURN_IF_ERROR(CheckFormat(db, format_));
  if (const std::string found =
          check == nullptr ? "ok" : OneText(db, fmt::format("PRAGMA {}(1)", check));
      found != "ok")
    throw DamagedRecord(Printable(found.substr(found.rfind('\n') + 1)));
  const int64_t commits =
      db.tableExists("commits") ? Query(db, "SELECT count FROM commits").OneInteger() : 0;
  if (commits < expected_commits) {
    throw DamagedRecord(fmt::format(
        "it lacks its last {}: its write-ahead log was lost, or an older copy took its place",
        Counted(expected_commits - commits, "transaction")));
  }
  KeepLogOnClose(db, false);

  // SQLite stays in the old mode, without an error, where it cannot change.
  if (OneText(db, "PRAGMA journal_mode = WAL") != "wal")
    return FailedPrecondition("its file system does not support a write-ahead log");
  db.exec(
      "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 8388608");
  MigrateWhole(db, format_);
  clock_ = SteadyClock(db);
  // This replaces SQLite's own checkpoints, which would run while readers wait for the commit.
  const auto note_log = [](void* pages, sqlite3*, const char*, int count) {
    *static_cast<int*>(pages) = count;
    return SQLITE_OK;
  };
  sqlite3_wal_hook(db.getHandle(), note_log, &log_pages_);

  path_ = path;
  inodes_ = InodesOf(path);
  readers_.emplace([this] {
    RequireOwnFiles();
    return Connect(path_, SQLite::OPEN_READONLY);
  });
  // One reader has the files open from now on, so a backup can save a store that was removed.
  return RunRead([](SQLite::Database&) { return absl::OkStatus(); }, nullptr);
}

Store::Store(const StoreFormat& format) : format_(format) {}

Store::~Store() {
  if (db_ && !damage_.ok()) KeepLogOnClose(*db_, true);
}

int64_t Store::changes() const { return sqlite3_total_changes64(db_->getHandle()); }

int64_t Store::BytesOnDisk(const std::string& path) {
  return std::max<int64_t>(0, SizeOf(path)) + std::max<int64_t>(0, SizeOf(path + "-wal"));
}

// SQLite would go on writing to a file that has lost its name, and acknowledge each write.
void Store::RequireOwnFiles() const {
  if (path_.empty() || (InodesOf(path_) == inodes_ && SizeOf(path_) > 0)) return;
  throw LostFile(fmt::format(
      "{} or its log was removed, replaced or emptied; try `driftgate backup` before you stop the "
      "daemon",
      Printable(path_)));
}

absl::Status Store::Guarded(const std::function<absl::Status()>& work) const {
  absl::Status status;
  try {
    return work();
  } catch (const SQLite::Exception& error) {
    status = StatusOfError(format_.title, error);
  } catch (const LostFile& error) {
    status = Damaged(format_.title, error.what());
  } catch (const DamagedRecord& error) {
    // One garbled record leaves the database itself sound.
    return Damaged(format_.title, error.what());
  }
  const std::lock_guard lock(damage_mutex_);
  if (absl::IsDataLoss(status)) damage_.Update(status);
  return status;
}

absl::Status Store::RunWrite(const Statements& work, Durability durability,
                             const std::function<void()>& publish) {
  if (const std::lock_guard lock(damage_mutex_); !damage_.ok()) return damage_;
  const bool synced = durability == Durability::kSynced;
  RETURN_IF_ERROR(Guarded([&]() -> absl::Status {
    RequireOwnFiles();
    if (durability != durability_) {
      db_->exec(synced ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL");
      durability_ = durability;
    }
    // A transaction that began as a read would not wait for the write lock: it fails at once.
    SQLite::Transaction transaction(*db_, SQLite::TransactionBehavior::IMMEDIATE);
    const int64_t changes_before = changes();
    clock_.Save(*db_);
    RETURN_IF_ERROR(work(*db_));
    // SQLite syncs only a transaction that writes, so counting it also syncs the deferred ones.
    const bool counts = seal_ && (changes() != changes_before || (synced && !seal_->all_synced()));
    const int64_t commits = counts ? CountCommit(*db_) : 0;

    const std::lock_guard lock(commit_mutex_);
    transaction.commit();
    if (counts) seal_->Note(commits, synced);
    clock_.Saved();
    if (publish) publish();
    return absl::OkStatus();
  }));
  if (log_pages_ >= kCheckpointPages) Checkpoint();
  return absl::OkStatus();
}

// Copies the log into the database. SQLite reuses the log only at a moment when nobody reads it, so
// reads that always overlap would let it grow without end. After every 64 MiB of that, the writer
// waits for the reads under way. A checkpoint that fails is tried again after the next commit.
void Store::Checkpoint() {
  const int pages = std::exchange(log_pages_, 0);
  if (pages < log_pages_at_wait_) log_pages_at_wait_ = 0;
  const auto checkpoint = [&](int mode) {
    return sqlite3_wal_checkpoint_v2(db_->getHandle(), nullptr, mode, nullptr, nullptr);
  };
  if (pages < log_pages_at_wait_ + kStarvedLogPages) {
    checkpoint(SQLITE_CHECKPOINT_PASSIVE);
    return;
  }
  // Many short waits. One long one would be for a single reader's slot, which later readers share.
  constexpr int kAttempts = 100;
  db_->setBusyTimeout(kBusyMilliseconds / kAttempts);
  int result = SQLITE_BUSY;
  for (int attempt = 0; attempt < kAttempts && result == SQLITE_BUSY; ++attempt)
    result = checkpoint(SQLITE_CHECKPOINT_RESTART);
  db_->setBusyTimeout(kBusyMilliseconds);
  log_pages_at_wait_ = result == SQLITE_OK ? 0 : pages;
}

absl::Status Store::RunRead(const Statements& work, const std::function<void()>& fetch) const {
  return Guarded([&] {
    const ConnectionPool::Loan reader = readers_ ? readers_->Borrow() : nullptr;
    SQLite::Database& db = reader ? *reader : *db_;
    const SQLite::Transaction snapshot(db);
    {
      // The snapshot is taken by the first statement that reads, not by BEGIN.
      const std::lock_guard lock(commit_mutex_);
      db.exec("PRAGMA schema_version");
      if (fetch) fetch();
    }
    return work(db);
  });
}

absl::Status Store::BackUp(const std::string& to) const {
  return Guarded([&] {
    const ConnectionPool::Loan reader = readers_ ? readers_->Borrow() : nullptr;
    Query(reader ? *reader : *db_, "VACUUM INTO ?", PlainName(to)).exec();
    return absl::OkStatus();
  });
}

}  // namespace driftgate
