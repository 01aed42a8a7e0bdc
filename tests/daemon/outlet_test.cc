#include "daemon/outputs/outlet.h"

#include "tests/support/testing.h"

namespace driftgate {
namespace {

TEST(OutletTest, KeepsWhatFitsItsQueueUntilThePathWorksAndCountsTheRest) {
  const Scratch scratch;
  const std::string path = scratch.Path("later/alerts.json");
  const std::string line(1 << 20, 'x');
  {
    Outlet outlet(FileDestination(path), "alerts.file", path);
    for (int i = 0; i < 20; ++i) outlet.Write(line);
    EXPECT_EQ(outlet.Describe().queued(), 16);
    EXPECT_EQ(outlet.Describe().dropped(), 4);
    std::filesystem::create_directory(scratch.Path("later"));
    while (outlet.Describe().queued() > 0) std::this_thread::yield();
  }
  EXPECT_EQ(std::filesystem::file_size(path), Outlet::kMaxQueuedBytes);
}

}  // namespace
}  // namespace driftgate
