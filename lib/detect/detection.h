#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "driftgate/internal/detection.pb.h"
#include "lib/detect/activity_watch.h"
#include "lib/detect/detector.h"
#include "lib/flow/batch.h"

namespace driftgate {

class HourTally;

// What the caller knows of a batch's flows. Any may be empty.
struct BatchHooks {
  // Whether a model that was trained on labels takes the flow for an attack.
  std::function<bool(size_t row)> model_alerts;
  // A finding that this flow would make or add to is not reported.
  std::function<bool(const Kind&, const FlowRecord&)> is_suppressed;
  // Adds the flow and its verdict to what an alert would show.
  std::function<void(const Kind&, size_t row, v1::Alert&)> illustrate;
  // Fills in the flow and its verdict for a question.
  std::function<void(size_t row, v1::ScoredFlow&)> exemplify;
};

// The way from flows to findings: activities, and then every detector. The findings depend only on
// the order of flows and sightings, not on batches or on when they are taken. Not thread-safe.
class Detection {
 public:
  // HomeNetworks must accept `options.home`.
  explicit Detection(DetectionOptions options);

  // Sets `reasons` to why each flow alerts, as far as is known when it arrives, or to null: it is
  // part of a finding of `medium` or more, or an analyst or a model takes it for an attack. A flow
  // that an analyst has called benign alerts only on a signature or an indicator.
  void Observe(const FlowBatch& batch, const BatchHooks& hooks, std::vector<const Kind*>& reasons);

  // What was found since the last call, in order. Each step in a finding's severity is a report,
  // and its last report is up to date.
  std::vector<internal::Report> TakeReports();
  size_t waiting_reports() const { return waiting_.size(); }

  // From now on each flow is also added to `tally`, which must outlive this.
  void AddFlowsTo(HourTally& tally) { tally_ = &tally; }
  // Where answers and the activity model come in, and samples of activities go out.
  ActivityWatch& watch() { return watch_; }
  // For each flow of the last batch, the fingerprint of its activity, or 0.
  const std::vector<uint64_t>& activities() const { return batch_activities_; }

  // These return what they replace.
  auto SetIndicators(std::shared_ptr<const IndicatorSet> indicators) {
    return std::exchange(options_.indicators, std::move(indicators));
  }
  auto SetDirectory(std::shared_ptr<const Directory> directory) {
    return std::exchange(options_.directory, std::move(directory));
  }

  // What must be stored for a restart to change nothing.
  StateTables& tables() { return tables_; }

  // These count since it was made.
  v1::DetectionStatus Describe() const;
  // Home hosts that began a connection or answered one.
  int64_t hosts() const { return activities_.live_hosts(); }
  // Those that a suppression kept out of a finding.
  int64_t suppressed_flows() const { return suppressed_flows_; }

 private:
  struct Waiting {
    const Kind* kind;
    Finding finding;
    Time time;
    v1::Alert example;
  };

  struct FindingKey {
    struct Hash {
      size_t operator()(const FindingKey& of) const {
        return StateKey{.client = of.host, .name = of.key.Hash() + of.kind->signature_id}.Hash();
      }
    };
    bool operator==(const FindingKey&) const = default;

    const Kind* kind;
    IpAddress host;
    StateKey key;
  };

  // The finding that an activity's flows are part of.
  struct Reason {
    void Fields(auto& field) { field(kind); }

    // Its signature id.
    int kind = 0;
  };

  // One flow on its way through the detectors.
  struct Judged {
    const FlowRecord& record;
    size_t row;
    const Observation& seen;
    const BatchHooks& hooks;
    bool benign;
    // Its worst finding so far.
    v1::Severity severity = v1::SEVERITY_UNSPECIFIED;
    const Kind* kind = nullptr;
    bool suppressed = false;
  };

  const Kind* OnFlow(const FlowBatch& batch, size_t row, const BatchHooks& hooks);
  // Why the behaviours alone would have the flow alert, or null.
  const Kind* RunBehaviours(Judged& flow);
  void Take(const Kind& kind, Finding&& finding, Judged& flow);
  void OnSighting(const Sighting& sighting, const BatchHooks& hooks);
  // Returns the report's example if it has yet to be filled in.
  v1::Alert* Report(const Kind& kind, Finding&& finding, Time time);

  DetectionOptions options_;
  const HomeNetworks home_;
  StateTables tables_;
  Activities activities_;
  StateTable<Reason> reasons_;
  ActivityWatch watch_;
  std::vector<uint64_t> batch_activities_;
  // In the order of Kinds().
  std::vector<std::pair<const Kind*, std::unique_ptr<Detector>>> detectors_;

  HourTally* tally_ = nullptr;

  std::vector<Waiting> waiting_;
  // Each finding's last place in `waiting_`.
  absl::flat_hash_map<FindingKey, size_t, FindingKey::Hash> latest_;
  // By Direction.
  std::array<int64_t, 4> flows_{};
  int64_t suppressed_flows_ = 0;
};

}  // namespace driftgate
