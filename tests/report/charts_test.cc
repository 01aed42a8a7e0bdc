#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>

#include "tools/report/rates.h"
#include "tools/report/replay_page.h"

namespace driftgate::report {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::HasSubstr;
using ::testing::Not;

// With the quotes of the charts' JSON left out.
std::string Unquoted(const Html& html) { return absl::StrReplaceAll(html.str(), {{"&quot;", ""}}); }

// Each window has ten flows of each class, and every other one a commit.
ReplayResult LongRun(int64_t windows) {
  ReplayResult result{.flows = 20 * windows, .windows = windows, .labels = windows};
  for (int64_t window = 1; window <= windows; ++window) {
    result.accuracy = {10 * window, 9 * window, 10 * window, window};
    if (result.trace.Wants(window) || window == windows)
      result.trace.Add(
          {.window = window, .flows = 20 * window, .labels = window, .accuracy = result.accuracy});
    if (window % 2 == 1) continue;
    result.swaps.push_back({window, /*rollback=*/window % 10 == 0});
    result.proposals.emplace_back().set_state(v1::PROPOSAL_STATE_COMMITTED);
  }
  return result;
}

TEST(TimeChartTest, AConstantShareGetsARangeWithinZeroAndOne) {
  const auto drawn = [](double share) {
    const TimeChart chart{.curve = {{0, share}, {10, share}}};
    return Unquoted(DrawTimeCharts({chart}, {.windows = 10}, Unit::kShare, false));
  };
  EXPECT_THAT(drawn(1), HasSubstr("suggestedMin:0.999,suggestedMax:1.0,"));
  EXPECT_THAT(drawn(0), HasSubstr("suggestedMin:0.0,suggestedMax:0.001,"));
}

TEST(TraceTest, StaysEvenAndBoundedAndEndsWithTheRun) {
  for (const int64_t windows : {1, 127, 128, 129, 130, 255, 257, 100'001}) {
    const std::vector<TracePoint> points = LongRun(windows).trace.points();
    EXPECT_LE(points.size(), Trace::kMaxPoints);
    EXPECT_GE(std::ssize(points), std::min<int64_t>(windows, Trace::kMaxPoints / 2));
    EXPECT_EQ(points.back().window, windows);
    for (int64_t i = 1; i < std::ssize(points); ++i)
      EXPECT_EQ(points[i - 1].window, i * points[0].window);
  }
}

TEST(StepsTest, AStretchGoesOnUntilItHoldsBothClassesAndTheLastTakesTheRest) {
  Trace trace;
  trace.Add({.window = 1, .accuracy = {0, 0, 100, 0}});
  trace.Add({.window = 2, .accuracy = {20, 20, 200, 0}});
  trace.Add({.window = 3, .accuracy = {50, 20, 300, 0}});
  trace.Add({.window = 4, .accuracy = {52, 20, 400, 0}});
  EXPECT_THAT(Steps(trace, kBalancedAccuracy),
              ElementsAre(FieldsAre(0, 1), FieldsAre(2, 1), FieldsAre(2, 0.5), FieldsAre(4, 0.5)));
  EXPECT_THAT(Steps(trace, kAlertRate), ElementsAre());
}

TEST(TimeChartTest, PlacesPointsAndMarksByTheirWindows) {
  const TimeChart chart{.curve = {{0, 0.5}, {10, 1}}, .swaps = {{2, false}, {7, true}}};
  const std::string html = Unquoted(DrawTimeCharts({chart}, {.windows = 10}, Unit::kShare, true));
  EXPECT_THAT(html, HasSubstr("points:[{x:0.0,y:0.5},{x:10.0,y:1.0}]"));
  EXPECT_THAT(html, HasSubstr("{x:2.0,y:0.7,title:1 promotion after window 2}"));
  EXPECT_THAT(html, HasSubstr("{x:7.0,y:0.25,title:1 rollback after window 7}"));
}

TEST(ReplayPageTest, NamesABurstThatTheChartsWouldHide) {
  const std::vector<std::string> policies = {"auto"};
  std::vector<ReplayResult> results = {LongRun(20)};
  EXPECT_THAT(ReplaySummary({policies, results, results[0]}).str(), Not(HasSubstr("burst")));
  results[0].flows = 1000;
  results[0].trace.Add({.window = 21, .flows = 1000, .accuracy = results[0].accuracy});
  EXPECT_THAT(ReplaySummary({policies, results, results[0]}).str(),
              HasSubstr("60.00% of the flows fall in window 21"));
}

TEST(ReplayPageTest, StaysSmallOverAHundredThousandWindows) {
  const std::vector<std::string> policies = {"always"};
  std::vector<ReplayResult> results = {LongRun(100'000)};
  results[0].incumbent.version = 1;
  const std::string page = ReplayPage({policies, results, results[0]}, {}).str();
  EXPECT_THAT(page, HasSubstr("400 promotions after windows 2 to 998"));
  EXPECT_THAT(page, HasSubstr("the first 50 of 50,000"));
  EXPECT_LT(page.size() - ChartScript().str().size(), 200'000);
}

}  // namespace
}  // namespace driftgate::report
