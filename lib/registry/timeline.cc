#include "lib/registry/timeline.h"

#include <algorithm>
#include <limits>
#include <tuple>
#include <utility>
#include <vector>

namespace driftgate {
namespace {

constexpr int64_t kAfterNewest = std::numeric_limits<int64_t>::max();

// An estimate is stored only when it changes, and holds for as long as its incumbent serves.
void InheritEstimates(const v1::WindowSummary& earlier, v1::WindowSummary& later) {
  if (earlier.incumbent_version() != later.incumbent_version()) return;
  if (earlier.has_precision() && !later.has_precision()) later.set_precision(earlier.precision());
  if (earlier.has_recall() && !later.has_recall()) later.set_recall(earlier.recall());
}

// Thresholds differ with a window's size, so scores alone cannot be compared.
auto DriftRank(const v1::WindowSummary& window) {
  const v1::DriftReading& drift = window.drift();
  return std::tuple(window.has_drift(), drift.alarm(), drift.score() - drift.threshold());
}

// Gathers windows, from the newest, into runs whose length doubles whenever there are too many.
// Runs begin at multiples of their length, so a chart's points stay put as windows arrive.
class WindowRuns {
 public:
  void Add(const v1::WindowSummary& earlier) {
    Append(earlier);
    while (std::ssize(points_) > kMaxTimelineItems) {
      length_ *= 2;
      for (const v1::WindowSummary& point : std::exchange(points_, {})) Append(point);
    }
  }

  // Newest first.
  std::vector<v1::WindowSummary>& points() { return points_; }

 private:
  int64_t RunOf(const v1::WindowSummary& window) const { return (window.number() - 1) / length_; }

  void Append(const v1::WindowSummary& earlier) {
    if (points_.empty() || RunOf(points_.back()) != RunOf(earlier))
      return points_.push_back(earlier);
    v1::WindowSummary& point = points_.back();
    *point.mutable_start() = earlier.start();
    point.set_flows(point.flows() + earlier.flows());
    point.set_alerts(point.alerts() + earlier.alerts());
    if (DriftRank(earlier) > DriftRank(point)) *point.mutable_drift() = earlier.drift();
    InheritEstimates(earlier, point);
  }

  int64_t length_ = 1;
  std::vector<v1::WindowSummary> points_;
};

// Returns the number of the first window that the points stand for.
int64_t AddTimelinePoints(const WindowTable& windows, int hours, v1::Timeline& timeline) {
  WindowRuns runs;
  int64_t first = kAfterNewest;
  bool in_range = true;
  const auto take = [&](const v1::WindowSummary& window) {
    if (hours > 0 && !runs.points().empty()) {
      const Duration age = FromProto(runs.points().front().end()) - FromProto(window.end());
      in_range = in_range && age < std::chrono::hours(hours);
    }
    if (in_range) {
      runs.Add(window);
      first = window.number();
      return true;
    }
    // The estimates that held when the time began may be older.
    v1::WindowSummary& oldest = runs.points().back();
    InheritEstimates(window, oldest);
    return window.incumbent_version() == oldest.incumbent_version() &&
           !(oldest.has_precision() && oldest.has_recall());
  };
  windows.VisitSummaries(take);

  std::vector<v1::WindowSummary>& points = runs.points();
  std::ranges::reverse(points);
  for (size_t i = 1; i < points.size(); ++i) InheritEstimates(points[i - 1], points[i]);
  timeline.mutable_points()->Add(points.begin(), points.end());
  return first;
}

// Newest first, and without their times.
std::vector<v1::TimelineMark> LatestMarks(const Registry& registry, int64_t first_window) {
  std::vector<v1::TimelineMark> marks;
  const auto take = [&](const v1::Proposal& proposal) {
    const size_t before = marks.size();
    const auto add = [&](int64_t window, v1::ProposalState state) {
      if (window < first_window) return;
      v1::TimelineMark& mark = marks.emplace_back();
      mark.set_window(window);
      mark.set_proposal_id(proposal.id());
      mark.set_state(state);
      mark.set_challenger_version(proposal.challenger_version());
    };
    const bool stands = proposal.state() == v1::PROPOSAL_STATE_COMMITTED;
    const bool undone = proposal.state() == v1::PROPOSAL_STATE_ROLLED_BACK;
    if (undone) add(proposal.rollback_window(), v1::PROPOSAL_STATE_ROLLED_BACK);
    if (stands || undone) add(proposal.close_window(), v1::PROPOSAL_STATE_COMMITTED);
    add(proposal.open_window(), v1::PROPOSAL_STATE_COLLECTING);
    // An old commit can be rolled back late, but not past a newer one that stands.
    return !stands || (marks.size() > before && before < kMaxTimelineItems);
  };
  std::vector<v1::Proposal> page = registry.ListProposals(kAfterNewest, kMaxTimelineItems);
  while (!page.empty() && std::ranges::all_of(page, take))
    page = registry.ListProposals(page.back().id(), kMaxTimelineItems);
  std::ranges::stable_sort(marks, std::greater(), &v1::TimelineMark::window);
  if (std::ssize(marks) > kMaxTimelineItems) marks.resize(kMaxTimelineItems);
  return marks;
}

}  // namespace

absl::StatusOr<v1::Timeline> MakeTimeline(const v1::GetTimelineRequest& request,
                                          const WindowTable& windows, const Registry& registry) {
  if (request.hours() < 0) return InvalidArgument("hours is negative");
  v1::Timeline timeline;
  const int64_t first_window = AddTimelinePoints(windows, request.hours(), timeline);
  std::vector<v1::TimelineMark> marks = LatestMarks(registry, first_window);
  std::ranges::reverse(marks);
  for (v1::TimelineMark& mark : marks) {
    for (const v1::WindowSummary& window : windows.ListSummaries(mark.window() + 1, 1))
      *mark.mutable_time() = window.end();
    *timeline.add_marks() = std::move(mark);
  }
  return timeline;
}

}  // namespace driftgate
