#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "driftgate/internal/detection.pb.h"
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
};

// The way from flows to findings: activities, and then every detector. The findings depend only on
// the order of flows and sightings, not on batches or on when they are taken. Not thread-safe.
class Detection {
 public:
  // HomeNetworks must accept `options.home`.
  explicit Detection(DetectionOptions options);

  // Sets `reasons` to the kind of the finding of `medium` or more that each flow is part of, as far
  // as is known when it arrives, or to null.
  void Observe(const FlowBatch& batch, const BatchHooks& hooks, std::vector<const Kind*>& reasons);

  // What was found since the last call, in order. Each step in a finding's severity is a report,
  // and its last report is up to date.
  std::vector<internal::Report> TakeReports();
  size_t waiting_reports() const { return waiting_.size(); }

  // From now on each flow is also added to `tally`, which must outlive this.
  void AddFlowsTo(HourTally& tally) { tally_ = &tally; }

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

  // The finding that an activity's flows are part of.
  struct Reason {
    void Fields(auto& field) { field(kind); }

    // Its signature id.
    int kind = 0;
  };

  const Kind* OnFlow(const FlowBatch& batch, size_t row, const BatchHooks& hooks);
  void OnSighting(const Sighting& sighting, const BatchHooks& hooks);
  // Returns the report's example if it has yet to be filled in.
  v1::Alert* Report(const Kind& kind, Finding finding, Time time);

  const DetectionOptions options_;
  const HomeNetworks home_;
  StateTables tables_;
  Activities activities_;
  StateTable<Reason> reasons_;
  // One for each of Kinds().
  std::vector<std::unique_ptr<Detector>> detectors_;

  HourTally* tally_ = nullptr;

  std::vector<Waiting> waiting_;
  // Each finding's last place in `waiting_`.
  absl::flat_hash_map<std::tuple<const Kind*, IpAddress, StateKey>, size_t> latest_;
  // By Direction.
  std::array<int64_t, 4> flows_{};
  int64_t suppressed_flows_ = 0;
};

}  // namespace driftgate
