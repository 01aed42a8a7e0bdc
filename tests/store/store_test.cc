#include "lib/store/store.h"

#include <atomic>
#include <filesystem>
#include <latch>
#include <thread>

#include "lib/store/sql.h"
#include "tests/support/testing.h"

namespace driftgate {
namespace {

TEST(Store, LeavesAloneAFileThatIsDamagedForeignOrOfALaterRelease) {
  const Scratch scratch;
  const int writable = SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE;
  SQLite::Database(scratch.Path("foreign"), writable).exec("CREATE TABLE t (x)");
  ASSERT_OK(Store::Open(scratch.Path("later")));
  SQLite::Database(scratch.Path("later"), writable).exec("PRAGMA user_version = 1000");
  scratch.Write("garbage", std::string(8192, 'x'));
  for (const auto& [name, cause] :
       {std::pair("foreign", "another program"), {"later", "upgrade"}, {"garbage", "damaged"}}) {
    const std::string before = ReadFile(scratch.Path(name), 1 << 20).value();
    EXPECT_THAT(Store::Open(scratch.Path(name)), FailsWith(cause));
    EXPECT_EQ(ReadFile(scratch.Path(name), 1 << 20).value(), before);
  }
}

namespace fs = std::filesystem;
using std::chrono::days;
using std::chrono::hours;

struct Rows {
  explicit Rows(SQLite::Database& database) : db(database) {}

  void Add(int64_t bytes = 1) {
    Query(db, "INSERT INTO events VALUES (NULL, zeroblob(?))", bytes).exec();
  }
  int64_t Count() const { return Query(db, "SELECT count(*) FROM events").OneInteger(); }

  SQLite::Database& db;
};

class StoreTest : public testing::Test {
 protected:
  absl::Status Add(Durability durability = Durability::kSynced, int64_t bytes = 1) {
    const auto add = [&](Rows& rows) {
      rows.Add(bytes);
      return absl::OkStatus();
    };
    return store_->Transact(add, durability, [this] { ++published_; });
  }

  static int64_t Count(const Store& store) {
    int64_t count = -1;
    EXPECT_OK(store.Read([&](const Rows& rows) {
      count = rows.Count();
      return absl::OkStatus();
    }));
    return count;
  }

  // The files as a crash would leave them now, under the name NAME.db.
  std::string Crashed(const std::string& name) {
    for (const std::string suffix : {".db", ".db-wal", ".seal"})
      fs::copy_file(scratch_.Path("state" + suffix), scratch_.Path(name + suffix));
    return scratch_.Path(name + ".db");
  }

  void Reopen() {
    store_.reset();
    store_ = Store::Open(path_).value();
  }

  // Sets the machine's clocks, and returns the store's.
  Time SteadyAt(Time wall, Duration uptime, const std::string& boot) {
    store_->SetTime({wall, uptime, boot});
    Time steady;
    EXPECT_OK(store_->Transact([&](Rows& rows) {
      steady = SteadyTime(rows.db, wall);
      return absl::OkStatus();
    }));
    return steady;
  }

  Scratch scratch_;
  const std::string path_ = scratch_.Path("state.db");
  std::unique_ptr<Store> store_ = Store::Open(path_).value();
  int64_t published_ = 0;
};

TEST_F(StoreTest, ALogThatLostAnyCommitIsRefused) {
  for (int i = 0; i < 5; ++i)
    ASSERT_OK(Add(i % 2 == 0 ? Durability::kDeferred : Durability::kSynced));
  EXPECT_EQ(Count(*Store::Open(Crashed("whole")).value()), 5);

  const std::string log = ReadFile(path_ + "-wal", 1 << 20).value();
  std::string flipped = log;
  flipped[log.size() / 2] ^= 1;
  for (const auto& [name, bytes] : {std::pair<std::string, std::string>("empty", ""),
                                    {"short", log.substr(0, log.size() - 1)},
                                    {"flipped", flipped}}) {
    const std::string path = Crashed(name);
    scratch_.Write(name + ".db-wal", bytes);
    EXPECT_THAT(Store::Open(path), FailsWith("its write-ahead log was lost")) << name;
  }
}

TEST_F(StoreTest, APowerCutMayTakeOnlyWhatWasNotSynced) {
  ASSERT_OK(Add());
  const auto synced_bytes = fs::file_size(path_ + "-wal");
  const auto after_power_cut = [&](const std::string& name) {
    const std::string path = Crashed(name);
    fs::resize_file(path + "-wal", synced_bytes);
    const std::string seal = ReadFile(Seal::PathFor(path), 1024).value();
    scratch_.Write(name + ".seal", seal.substr(0, seal.find(BootId())) + "an-earlier-boot");
    return Store::Open(path);
  };
  ASSERT_OK(Add(Durability::kDeferred));
  EXPECT_EQ(Count(*after_power_cut("deferred").value()), 1);
  ASSERT_OK(store_->Transact([](Rows&) { return absl::OkStatus(); }));
  EXPECT_THAT(after_power_cut("synced"), FailsWith("lacks its last 2 transactions"));
}

TEST_F(StoreTest, NothingIsAcknowledgedOnceAFileIsRemovedButABackupSavesAll) {
  ASSERT_OK(Add());
  fs::remove(path_ + "-wal");
  EXPECT_THAT(Add(), FailsWith("was removed"));
  fs::remove(path_);
  ASSERT_OK(store_->BackUp(scratch_.Path("backup")));
  EXPECT_EQ(Count(*Store::OpenCopy(scratch_.Path("backup"), scratch_.Path("copy")).value()), 1);
}

TEST_F(StoreTest, AWriteWaitsForAnotherProgramsLock) {
  SQLite::Database other(path_, SQLite::OPEN_READWRITE, 5000);
  other.exec("BEGIN IMMEDIATE; INSERT INTO events VALUES (NULL, x'')");
  std::latch writing(1);
  const std::jthread holder([&] {
    writing.wait();
    other.exec("COMMIT");
  });
  writing.count_down();
  EXPECT_OK(store_->Transact([&](Rows& rows) {
    EXPECT_EQ(rows.Count(), 1);
    rows.Add();
    return absl::OkStatus();
  }));
}

TEST_F(StoreTest, ARowThatCanNeverBeStoredIsNoReasonToRetry) {
  ASSERT_OK(Add());
  const absl::Status status = store_->Transact([](Rows& rows) {
    rows.db.exec("INSERT INTO events VALUES (1, x'')");
    return absl::OkStatus();
  });
  EXPECT_TRUE(absl::IsInvalidArgument(status)) << status;
}

TEST_F(StoreTest, AReaderKeepsItsMomentAndHoldsUpNobody) {
  ASSERT_OK(store_->Read([&](const Rows& rows) {
    EXPECT_OK(Add());
    EXPECT_EQ(Count(*store_), 1);
    EXPECT_EQ(rows.Count(), 0);
    return absl::OkStatus();
  }));
}

TEST_F(StoreTest, AReaderFetchesJustWhatItsMomentHasPublished) {
  std::atomic<bool> done = false;
  const std::jthread reader([&] {
    for (int64_t fetched = 0; !done;) {
      const auto compare = [&](const Rows& rows) {
        EXPECT_EQ(rows.Count(), fetched);
        return absl::OkStatus();
      };
      EXPECT_OK(store_->Read(compare, [&] { fetched = published_; }));
    }
  });
  for (int i = 0; i < 1000; ++i) EXPECT_OK(Add(Durability::kDeferred));
  done = true;
}

TEST_F(StoreTest, TheLogStaysBoundedUnderReadsThatAlwaysOverlap) {
  constexpr int64_t kMegabyte = 1 << 20;
  // Each read begins before the last one ends, so there is never a moment without one.
  std::atomic<int64_t> begun = 0;
  std::atomic<bool> done = false;
  const auto read = [&] {
    while (!done) {
      EXPECT_OK(store_->Read([&](const Rows&) {
        for (const int64_t own = ++begun; begun == own && !done;) std::this_thread::yield();
        return absl::OkStatus();
      }));
    }
  };
  const std::jthread first(read);
  const std::jthread second(read);
  uintmax_t largest = 0;
  for (int i = 0; i < 100; ++i) {
    EXPECT_OK(Add(Durability::kDeferred, kMegabyte));
    largest = std::max(largest, fs::file_size(path_ + "-wal"));
  }
  done = true;
  EXPECT_LT(largest, 70 * kMegabyte);
}

TEST_F(StoreTest, ItsClockFollowsUptimeThroughJumpsRestartsAndReboots) {
  const Time start(days(20'000));
  EXPECT_EQ(SteadyAt(start, hours(1), "first"), start);
  EXPECT_EQ(SteadyAt(start + days(400), hours(2), "first"), start + hours(1));
  Reopen();
  EXPECT_EQ(SteadyAt(start - days(400), hours(30), "first"), start + hours(29));
  Reopen();
  EXPECT_EQ(SteadyAt(start + days(900), hours(500), "second"), start + hours(29));
  EXPECT_EQ(SteadyAt(start + days(901), hours(524), "second"), start + hours(53));
}

}  // namespace
}  // namespace driftgate
