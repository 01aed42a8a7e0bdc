#include "lib/labels/standing_queue.h"

#include <algorithm>

#include "lib/history/draws.h"
#include "lib/labels/choosing.h"

namespace driftgate {
namespace {

constexpr size_t kCandidateWindows = 8;
constexpr size_t kCandidateFlows = 4096;
// A flow is not asked about if it nearly duplicates one of the last 256 requests.
constexpr int kRecentRequests = 256;
constexpr int64_t kRequestsPerHealthLabel = 10;
constexpr Draw kTrainingDraw{0, v1::PURPOSE_TRAINING, 0};

class QueueFiller {
 public:
  QueueFiller(const VersionedModel& incumbent, int64_t first_window, uint64_t seed, int64_t turn,
              LabelTables& tables, Time now)
      : incumbent_(incumbent),
        tables_(tables),
        now_(now),
        newest_(tables.windows.LastNumber()),
        random_(DeriveSeed(seed, "standing", turn), "window", newest_) {
    const int64_t first = tables.requests.LastStandingWindow() + 1;
    const std::vector<RetainedWindow> retained =
        first <= newest_ ? tables.windows.Retained(first, Time::min(), kWindowsInReach)
                         : tables.windows.Retained(0, Time::min(), kCandidateWindows);
    for (const RetainedWindow& window : Spread(retained, kCandidateWindows)) {
      windows_.push_back(tables.windows.Load(window.number));
      if (window.number < first_window) ++windows_before_incumbent_;
    }
  }

  // From whichever stratum has had fewer requests. False if the incumbent has scored no such flow.
  bool AskForHealth() {
    const int64_t version = incumbent_.version;
    const bool alerts_next = tables_.requests.Progress(HealthDraw(version, true)).requested <=
                             tables_.requests.Progress(HealthDraw(version, false)).requested;
    return AskForHealth(alerts_next) || AskForHealth(!alerts_next);
  }

  void AskForTraining(int64_t count, int64_t turn) {
    std::vector<const v1::ScoredFlow*> sampled;
    for (const internal::Window& window : windows_)
      std::ranges::copy(SampledFlows(window), std::back_inserter(sampled));
    random_.Shuffle(sampled);
    sampled.resize(std::min(sampled.size(), kCandidateFlows));
    Evidence candidates;
    for (const v1::ScoredFlow* flow : sampled) candidates.push_back(ToEvidence(*flow));

    for (const size_t chosen : ChooseRequests(*incumbent_.model, FeaturesOf(candidates),
                                              FeaturesOf(tables_.requests.Latest(kRecentRequests)),
                                              turn, count, random_)) {
      const v1::ScoredFlow& flow = *sampled[chosen];
      if (!tables_.labels.IsKept(flow.verdict().flow_id())) Ask(kTrainingDraw, flow);
    }
  }

 private:
  bool AskForHealth(bool of_alerts) {
    const Draw draw = HealthDraw(incumbent_.version, of_alerts);
    // Each sampled flow is as likely as the number of flows that it stands for.
    const v1::ScoredFlow* drawn = nullptr;
    double total = 0;
    for (const internal::Window& window : std::span(windows_).subspan(windows_before_incumbent_)) {
      const internal::Sample& sample =
          SampleOf(window, of_alerts ? internal::SAMPLE_KIND_ALERTS : internal::SAMPLE_KIND_ALL);
      for (const v1::ScoredFlow& flow : sample.flows()) {
        const v1::Verdict& verdict = flow.verdict();
        if (verdict.alert() != of_alerts || verdict.model_version() != incumbent_.version) continue;
        const double weight = static_cast<double>(sample.population()) / sample.flows_size();
        total += weight;
        if (random_.Unit() * total < weight) drawn = &flow;
      }
    }
    if (drawn == nullptr || tables_.requests.IsIn(draw, drawn->verdict().flow_id())) return false;
    Ask(draw, *drawn);
    return true;
  }

  void Ask(const Draw& draw, const v1::ScoredFlow& flow) {
    tables_.labels.KeepFlow(flow);
    tables_.requests.Add(draw, flow.verdict().flow_id(), newest_, now_);
  }

  const VersionedModel& incumbent_;
  LabelTables& tables_;
  Time now_;
  int64_t newest_;
  Random random_;
  // Oldest first.
  std::vector<internal::Window> windows_;
  size_t windows_before_incumbent_ = 0;
};

}  // namespace

Draw HealthDraw(int64_t version, bool of_alerts) {
  return {0, v1::PURPOSE_HEALTH, -2 * version - (of_alerts ? 0 : 1)};
}

void FillStandingQueue(const VersionedModel& incumbent, int64_t first_window, int64_t count,
                       uint64_t seed, LabelTables& tables, Time now) {
  const int64_t turn = tables.labels.LastSequence() + tables.requests.CountOpenStanding();
  QueueFiller filler(incumbent, first_window, seed, turn, tables, now);
  int64_t health = (turn + count) / kRequestsPerHealthLabel - turn / kRequestsPerHealthLabel;
  for (; health > 0 && filler.AskForHealth(); --health) --count;
  if (count > 0) filler.AskForTraining(count, turn);
}

}  // namespace driftgate
