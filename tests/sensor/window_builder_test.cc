#include "lib/sensor/window_builder.h"

#include "tests/support/flows.h"
#include "tests/support/testing.h"

namespace driftgate {
namespace {

using std::chrono::seconds;

class WindowBuilderTest : public testing::Test {
 protected:
  // Adds `count` flows, `step` apart from `from` if they have a time. Every fourth alerts.
  void Add(int count, std::optional<Duration> from = std::nullopt, Duration step = seconds(1)) {
    for (int i = 0; i < count; ++i) {
      if (from) flow_.record(0).start = Time(*from + i * step);
      // The shadow model alerts on every second flow.
      const int64_t number = builder_.next_flow();
      const BatchScores scores{{1, 0, {number % 4 == 0 ? 1.0 : 0.0}},
                               {{2, 0, {number % 2 == 0 ? 1.0 : 0.0}}}};
      if (auto window = builder_.Add(flow_, 0, scores, source_)) windows_.push_back(*window);
    }
  }

  std::vector<int64_t> Sizes() const {
    std::vector<int64_t> sizes(windows_.size());
    std::ranges::transform(windows_, sizes.begin(), &internal::Window::flows);
    return sizes;
  }

  Random random_{1, "flow"};
  FlowBatch flow_ = MakeFlows(Regime::kOld, 1, random_);
  WindowBuilder builder_{
      {.flows = 20, .sample_flows = 30, .sample_alerts = 8}, TestSchema(), "run", 1};
  uint64_t source_ = 0;
  std::vector<internal::Window> windows_;
};

TEST_F(WindowBuilderTest, WithoutTimesTheCountAloneClosesAWindow) {
  Add(45);
  EXPECT_THAT(Sizes(), ElementsAre(20, 20));
  EXPECT_EQ(SampleOf(windows_[1], internal::SAMPLE_KIND_ALL).flows(0).verdict().flow_id(),
            "run-21");
  EXPECT_EQ(builder_.Flush()->flows(), 5);
  EXPECT_FALSE(builder_.Flush());
}

TEST_F(WindowBuilderTest, ABusyWindowSpansAMinuteWithExactCountsAndBoundedSamples) {
  Add(601, seconds(0), std::chrono::milliseconds(100));
  ASSERT_THAT(Sizes(), ElementsAre(601));
  EXPECT_EQ(windows_[0].alerts(), 150);
  EXPECT_EQ(SampleOf(windows_[0], internal::SAMPLE_KIND_ALL).flows_size(), 30);
  const internal::Sample& alerts = SampleOf(windows_[0], internal::SAMPLE_KIND_ALERTS);
  EXPECT_EQ(alerts.population(), 150);
  ASSERT_EQ(alerts.flows_size(), 8);
  for (const v1::ScoredFlow& flow : alerts.flows()) EXPECT_TRUE(flow.verdict().alert());
}

TEST_F(WindowBuilderTest, AQuietWindowClosesAtAnHoursAge) {
  Add(4, seconds(0), std::chrono::minutes(20));
  EXPECT_THAT(Sizes(), ElementsAre(4));
}

TEST_F(WindowBuilderTest, ContestedFlowsAreCountedExactlyAndSampled) {
  Add(601, seconds(0), std::chrono::milliseconds(100));
  const internal::Sample& shadow_only = SampleOf(windows_.at(0), internal::SAMPLE_KIND_SHADOW_ONLY);
  EXPECT_EQ(shadow_only.compared(), 601);
  EXPECT_EQ(shadow_only.population(), 150);
  ASSERT_EQ(shadow_only.flows_size(), 64);
  for (const v1::ScoredFlow& flow : shadow_only.flows())
    EXPECT_EQ(FlowId::Parse(flow.verdict().flow_id())->number % 4, 2);
  EXPECT_EQ(SampleOf(windows_[0], internal::SAMPLE_KIND_INCUMBENT_ONLY).population(), 0);
}

TEST_F(WindowBuilderTest, WindowsKeepClosingAfterTimeStepsBack) {
  Add(61, seconds(1'000'000));
  Add(300, seconds(0));
  ASSERT_GE(windows_.size(), 4);
  EXPECT_EQ(windows_.back().flows(), 61);
  EXPECT_LT(windows_.back().end().seconds(), 300);
}

TEST_F(WindowBuilderTest, TwoClocksHoursApartCloseNoMoreWindowsThanOne) {
  for (const bool told_apart : {true, false}) {
    windows_.clear();
    for (int second = 0; second < 600; second += 10) {
      source_ = 0;
      Add(100, std::chrono::days(told_apart ? 1 : 2) + seconds(second), {});
      source_ = told_apart ? 1 : 0;
      Add(100, std::chrono::days(told_apart ? 1 : 2) - std::chrono::hours(2) + seconds(second), {});
    }
    EXPECT_LE(windows_.size(), 11);
    EXPECT_GE(windows_.size(), 8);
  }
}

TEST_F(WindowBuilderTest, OneStrayStampClosesNoWindow) {
  Add(30, seconds(0));
  Add(1, std::chrono::days(400));
  Add(31, seconds(30));
  EXPECT_THAT(Sizes(), ElementsAre(62));
}

}  // namespace
}  // namespace driftgate
