#include "lib/registry/timeline.h"

#include "lib/base/enum_name.h"
#include "lib/store/store.h"
#include "tests/support/testing.h"

namespace driftgate {
namespace {

struct TimelineTables {
  explicit TimelineTables(SQLite::Database& db) : windows(db), registry(db) {}

  WindowTable windows;
  Registry registry;
};

// Window n ends n minutes after 1970 began.
class TimelineTest : public testing::Test {
 protected:
  void Windows(int count, int64_t incumbent = 1) {
    for (; count > 0; --count) {
      v1::WindowSummary& window = windows_.emplace_back();
      window.set_number(std::ssize(windows_));
      window.mutable_start()->set_seconds(60 * (window.number() - 1));
      window.mutable_end()->set_seconds(60 * window.number());
      window.set_flows(10);
      window.set_alerts(1);
      window.set_incumbent_version(incumbent);
    }
  }

  void Reading(int64_t number, double score, double threshold) {
    v1::DriftReading& drift = *windows_[number - 1].mutable_drift();
    drift.set_score(score);
    drift.set_threshold(threshold);
  }

  void Proposal(v1::ProposalState state, int64_t opened, int64_t closed, int64_t undone = 0) {
    v1::Proposal& proposal = proposals_.emplace_back();
    proposal.set_id(std::ssize(proposals_));
    proposal.set_state(state);
    proposal.set_open_window(opened);
    proposal.set_close_window(closed);
    proposal.set_rollback_window(undone);
  }

  absl::StatusOr<v1::Timeline> Timeline(int hours) {
    v1::GetTimelineRequest request;
    request.set_hours(hours);
    absl::StatusOr<v1::Timeline> timeline;
    RETURN_IF_ERROR(Store::OpenTemporary().value()->Transact([&](TimelineTables& tables) {
      for (const v1::WindowSummary& summary : windows_) {
        internal::Window window;
        window.set_first_flow(summary.number());
        tables.windows.Add(summary, window, Time());
      }
      for (const v1::Proposal& proposal : proposals_) tables.registry.PutProposal(proposal);
      timeline = MakeTimeline(request, tables.windows, tables.registry);
      return absl::OkStatus();
    }));
    return timeline;
  }

  std::vector<std::string> Marks(int hours) {
    std::vector<std::string> marks;
    const v1::Timeline timeline = Timeline(hours).value();
    for (const v1::TimelineMark& mark : timeline.marks()) {
      EXPECT_EQ(mark.time().seconds(), 60 * mark.window());
      marks.push_back(
          fmt::format("{} {} at {}", mark.proposal_id(), EnumName(mark.state()), mark.window()));
    }
    return marks;
  }

  std::vector<v1::WindowSummary> windows_;
  std::vector<v1::Proposal> proposals_;
};

TEST_F(TimelineTest, IsEmptyBeforeTheFirstWindow) {
  Proposal(v1::PROPOSAL_STATE_COMMITTED, 0, 0);
  EXPECT_EQ(Timeline(0).value().ByteSizeLong(), 0);
  EXPECT_THAT(Timeline(-1), FailsWith("hours is negative"));
}

TEST_F(TimelineTest, SumsRunsOfWindowsAndKeepsTheReadingNearestItsThreshold) {
  Windows(1001);
  Reading(10, 0.5, 0.9);
  Reading(12, 0.3, 0.4);
  const auto points = Timeline(0).value().points();
  ASSERT_EQ(points.size(), 126);
  EXPECT_EQ(points[1].ShortDebugString(),
            "number: 16 start { seconds: 480 } end { seconds: 960 } flows: 80 alerts: 8 "
            "incumbent_version: 1 drift { score: 0.3 threshold: 0.4 }");
  EXPECT_FALSE(points[0].has_drift());
  EXPECT_EQ(points[125].flows(), 10);
}

TEST_F(TimelineTest, CarriesEstimatesForwardWithinOneIncumbent) {
  Windows(150, 1);
  Windows(10, 2);
  windows_[4].set_precision(0.5);
  windows_[119].set_precision(0.75);
  const auto points = Timeline(1).value().points();
  ASSERT_EQ(points.size(), 60);
  EXPECT_EQ(points[0].number(), 101);
  EXPECT_EQ(points[18].precision(), 0.5);
  EXPECT_EQ(points[49].precision(), 0.75);
  EXPECT_FALSE(points[49].has_recall());
  EXPECT_FALSE(points[50].has_precision());
}

TEST_F(TimelineTest, MarksALateRollbackOfAnOldCommit) {
  Windows(100);
  Proposal(v1::PROPOSAL_STATE_COMMITTED, 1, 2);
  Proposal(v1::PROPOSAL_STATE_ROLLED_BACK, 3, 4, 90);
  Proposal(v1::PROPOSAL_STATE_REJECTED, 5, 6);
  Proposal(v1::PROPOSAL_STATE_ROLLED_BACK, 50, 50, 80);
  Proposal(v1::PROPOSAL_STATE_PROBING, 95, 0);
  EXPECT_THAT(Marks(1),
              ElementsAre("4 collecting at 50", "4 committed at 50", "4 rolled_back at 80",
                          "2 rolled_back at 90", "5 collecting at 95"));
}

TEST_F(TimelineTest, KeepsTheLatestMarks) {
  Windows(600);
  for (int i = 1; i <= 300; ++i) Proposal(v1::PROPOSAL_STATE_COMMITTED, 2 * i - 1, 2 * i);
  const std::vector<std::string> marks = Marks(0);
  ASSERT_EQ(marks.size(), kMaxTimelineItems);
  EXPECT_EQ(marks.front(), "201 collecting at 401");
  EXPECT_EQ(marks.back(), "300 committed at 600");
}

}  // namespace
}  // namespace driftgate
