#include "lib/base/lanes.h"

#include <latch>
#include <numeric>

#include "lib/base/read_ahead.h"
#include "tests/support/lanes.h"
#include "tests/support/testing.h"

namespace driftgate {
namespace {

// Runs the jobs 0 to count - 1, and returns them in the order that they finished.
template <typename Work>
std::vector<int> FinishingOrder(int lanes, int count, Work work) {
  int next = 0;
  std::vector<int> order;
  Lanes(lanes).Run<int>([&](int& job) { return (job = next++) < count; }, work,
                        [&](int job) { order.push_back(job); });
  EXPECT_EQ(next, count + 1) << "nothing is taken after the end";
  return order;
}

TEST(LanesTest, EveryJobFinishesOnceAndInOrder) {
  for (const int lanes : {1, 2, 4}) {
    for (const int count : {0, 1, 2, 3, 500}) {
      std::vector<int> all(count);
      std::iota(all.begin(), all.end(), 0);
      EXPECT_EQ(FinishingOrder(lanes, count, [](int) { std::this_thread::yield(); }), all);
    }
  }
}

TEST(LanesTest, JobsOvertakeASlowOneButDoNotFinishBeforeIt) {
  std::latch overtaken(2);
  const auto work = [&](int job) {
    if (job == 1) overtaken.wait();
    if (job == 2 || job == 3) overtaken.count_down();
  };
  EXPECT_THAT(FinishingOrder(3, 5, work), ElementsAre(0, 1, 2, 3, 4));
}

TEST(LanesTest, AtMostTwoJobsForEachLaneAreUnderWay) {
  std::atomic<int> finished = 0;
  int taken = 0;
  Lanes(3).Run<int>(
      [&](int) {
        EXPECT_LT(taken - finished, 6);
        return taken++ < 500;
      },
      [](int) {},
      [&](int) {
        std::this_thread::yield();
        ++finished;
      });
  EXPECT_EQ(finished, 500);
}

TEST(ReadAheadTest, GivesEveryBlockDecodedAndInOrderAndReadsOnlyAFewAhead) {
  for (const int count : {1, 2, 8}) {
    BesideLanes(count, [](Lanes& lanes) {
      std::atomic<int> read = 0;
      ReadAhead<int> blocks(lanes, 4,
                            {.read = [&](int& block) { return (block = ++read) < 1000; },
                             .decode = [](int& block) { block = -block; }});
      for (int number = 1; number <= 1000; ++number) {
        ASSERT_EQ(blocks.Next(), -number);
        ASSERT_LT(read, number + 4);
      }
      EXPECT_EQ(read, 1000);
    });
  }
}

TEST(ReadAheadTest, AnotherLaneReadsWhileTheCallerIsBusy) {
  BesideLanes(2, [](Lanes& lanes) {
    std::latch third_read(1);
    int read = 0;
    const auto read_one = [&](int& block) {
      block = ++read;
      if (block == 3) third_read.count_down();
      return true;
    };
    ReadAhead<int> blocks(lanes, 4, {read_one});
    blocks.Next();
    blocks.Next();
    third_read.wait();
    EXPECT_EQ(blocks.Next(), 3);
  });
}

}  // namespace
}  // namespace driftgate
