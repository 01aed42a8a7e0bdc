#include "lib/store/store.h"

#include <filesystem>

#include <SQLiteCpp/Transaction.h>
#include <sqlite3.h>

#include "lib/base/text.h"
#include "lib/store/migrations.h"
#include "lib/store/sql.h"

namespace driftgate {
namespace {

bool IsCorruption(const SQLite::Exception& error) {
  const int code = error.getErrorCode() & 0xff;
  return code == SQLITE_CORRUPT || code == SQLITE_NOTADB;
}

absl::Status Catching(const std::function<absl::Status()>& work) {
  try {
    return work();
  } catch (const SQLite::Exception& error) {
    if (IsCorruption(error)) return DataLoss("the state store is damaged: {}", error.what());
    if (error.getErrorCode() == SQLITE_FULL) {
      return absl::ResourceExhaustedError(
          "the state store failed: its disk is full; nothing was stored, so free some space and "
          "try again");
    }
    return absl::UnavailableError(fmt::format("the state store failed: {}", error.what()));
  } catch (const DamagedRecord& error) {
    return DataLoss("the state store is damaged: {}", error.what());
  }
}

int64_t SizeOf(const std::string& path) {
  std::error_code absent;
  const auto size = std::filesystem::file_size(path, absent);
  return absent ? 0 : static_cast<int64_t>(size);
}

// To close a database is to write its log into it.
void KeepLogOnClose(SQLite::Database& db, bool keep) {
  sqlite3_db_config(db.getHandle(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, keep ? 1 : 0, nullptr);
}

void CheckPages(SQLite::Database& db) {
  Query check(db, "PRAGMA quick_check(1)");
  check.executeStep();
  if (const std::string found = check.Text(0); found != "ok")
    throw DamagedRecord(Printable(found.substr(found.rfind('\n') + 1)));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> Store::Open(const std::string& path) {
  std::unique_ptr<Store> store(new Store);
  absl::Status opened = Catching([&]() -> absl::Status {
    // SQLite would delete the log, and start afresh.
    if (!path.empty() && SizeOf(path) == 0 && SizeOf(path + "-wal") > 0)
      throw DamagedRecord("its log is there, but the file itself is empty or gone");
    store->db_ = std::make_unique<SQLite::Database>(
        path, SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE | SQLite::OPEN_NOMUTEX,
        /*busy_ms=*/1000);
    SQLite::Database& db = *store->db_;
    KeepLogOnClose(db, true);
    RETURN_IF_ERROR(CheckFormat(db));
    CheckPages(db);
    KeepLogOnClose(db, false);
    db.exec(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; "
        "PRAGMA journal_size_limit = 8388608");
    SQLite::Transaction transaction(db);
    Migrate(db);
    transaction.commit();
    return absl::OkStatus();
  });
  if (absl::IsDataLoss(opened)) {
    opened = DataLoss("{}; it is left as it is: move it away, and `driftgate restore` a backup",
                      MessageOf(opened));
  }
  RETURN_IF_ERROR(At(path.empty() ? "the temporary store" : Printable(path), opened));
  return store;
}

Store::~Store() = default;

absl::Status Store::Copy(const std::string& path, const std::string& to) {
  return Catching([&] {
    const SQLite::Database db(path, SQLite::OPEN_READONLY, /*busy_ms=*/1000);
    Query(db, "VACUUM INTO ?", to).exec();
    return absl::OkStatus();
  });
}

int64_t Store::changes() const { return sqlite3_total_changes64(db_->getHandle()); }

int64_t Store::BytesOnDisk(const std::string& path) { return SizeOf(path) + SizeOf(path + "-wal"); }

bool IsStoreFailure(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsResourceExhausted(status) ||
         absl::IsDataLoss(status);
}

absl::Status Store::Write(const Statements& work, Durability durability) {
  bool corrupt = false;
  const absl::Status status = Catching([&]() -> absl::Status {
    try {
      return Attempt(work, durability);
    } catch (const SQLite::Exception& error) {
      if (error.getErrorCode() == SQLITE_READONLY && !damage_.ok()) return damage_;
      corrupt = IsCorruption(error);
      if (corrupt) db_->tryExec("PRAGMA query_only = ON");
      throw;
    }
  });
  if (corrupt) {
    damage_ = status;
    KeepLogOnClose(*db_, true);
  }
  return status;
}

absl::Status Store::Attempt(const Statements& work, Durability durability) {
  if (durability != durability_) {
    db_->exec(durability == Durability::kSynced ? "PRAGMA synchronous = FULL"
                                                : "PRAGMA synchronous = NORMAL");
    durability_ = durability;
  }
  SQLite::Transaction transaction(*db_);
  RETURN_IF_ERROR(work(*db_));
  transaction.commit();
  return absl::OkStatus();
}

}  // namespace driftgate
