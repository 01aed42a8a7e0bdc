#include "lib/store/store.h"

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

}  // namespace
}  // namespace driftgate
