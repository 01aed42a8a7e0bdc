#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "lib/activity/hour_tally.h"
#include "lib/model/deployment.h"
#include "lib/sensor/alert_groups.h"
#include "lib/sensor/checkpoint.h"
#include "lib/sensor/judge.h"
#include "lib/sensor/window_builder.h"

namespace driftgate {

// One batch's verdicts, all by one model. One that is reused stops allocating.
struct BatchVerdicts {
  // The model's own.
  Verdict operator[](size_t row) const { return scores.incumbent[row]; }

  // These name the first flow; the rest follow on.
  std::string run;
  int64_t first_flow = 0;
  BatchScores scores;
  // Why each flow alerts, or null. See Judge.
  std::vector<const Kind*> reasons;
};

// Where a batch comes from.
struct BatchOrigin {
  // Each source has a clock of its own.
  std::string source;
  // Where the source goes on after this batch, if it can.
  std::optional<std::string> place;
  // A batch whose key was seen lately, even before a restart, is not counted again.
  std::optional<uint64_t> retry_key;
};

// The half of driftgate that sees every flow: it scores, finds, and gathers windows. What comes of
// that waits for TakeCheckpoint. Thread-safe: callers score in parallel, and take turns for the
// rest.
class Sensor {
 public:
  Sensor(const WindowOptions& windows, const DetectionOptions& detection, std::string run,
         uint64_t seed);

  // Goes on from the stored checkpoints. Call it before the first batch.
  absl::Status Restore(const CheckpointTable& stored);
  // Its checkpoints will have summaries for the history. Call it before the first batch.
  void RecordHistory() { judge_.detection().AddFlowsTo(tally_); }
  // Its checkpoints will each have about so many samples of activities, at most.
  void KeepSamples(size_t most);
  // What the source last gave as its place. Nothing if it never has.
  std::optional<std::string> PlaceOf(const std::string& source);
  // For a source that has given no batch yet.
  void SetPlace(const std::string& source, const std::string& place);

  // The features that the sensor takes. The first that it is offered hold for good, and are
  // returned; a deployment offers its incumbent's.
  const v1::FeatureSchema& Adopt(const v1::FeatureSchema& offered);
  // Null until then.
  const v1::FeatureSchema* schema() const;

  // Takes effect from the next batch, and never waits for one. Its models are of `schema()`.
  void Deploy(Deployment deployment);
  Deployment deployment() const;
  // Answers and the activity model. They take effect from the next batch.
  void Learn(std::shared_ptr<const Knowledge> knowledge);
  void SetSuppressions(const std::vector<Suppression>& suppressions);
  // See DetectionOptions.
  void SetIndicators(std::shared_ptr<const IndicatorSet> indicators);
  void SetDirectory(std::shared_ptr<const Directory> directory);
  // See AlertGroups::SetSpan.
  void SetAlertSpan(Duration span) { alert_groups_.SetSpan(span); }

  // `batch` must be of `schema()`.
  void Score(const FlowBatch& batch, const BatchOrigin& origin, Time now, BatchVerdicts& verdicts);
  // The second half of Score, for a caller who keeps batches in order while it scores several at
  // once. `verdicts.scores` have been computed with `models`.
  void Record(const FlowBatch& batch, const Deployment& models, const BatchOrigin& origin, Time now,
              BatchVerdicts& verdicts);

  // For flows that other sensors have counted: what is found in them, with no window or checkpoint.
  std::vector<internal::Report> FindIn(const FlowBatch& batch, Time now);

  // Closes the open window if it has reached its greatest age.
  void Tick(Time now);

  struct CheckpointOptions {
    // See Checkpoint::whole.
    bool whole = false;
    // Closes the open window and the open groups of alerts.
    bool last = false;
    // Even if nothing has happened since the last.
    bool always = false;
  };
  // Nothing if there is no need for one.
  std::optional<Checkpoint> TakeCheckpoint(CheckpointOptions options, Time now);
  // Returns once a window has closed or many reports have gathered, or else after `timeout`.
  void AwaitNews(Duration timeout, const std::stop_token& stop);
  // For whoever brings flows: waits while much more than that is waiting for TakeCheckpoint.
  void AwaitRoom();

  const std::string& run() const { return run_; }
  // Since the sensor was made. Alerts are flows that scored above the threshold.
  int64_t flows() const { return flows_; }
  int64_t alerts() const { return alerts_; }
  int64_t windows() const { return windows_; }
  int64_t suppressed_flows();
  v1::DetectionStatus DescribeDetection();

 private:
  // The flow id of a batch's first flow.
  struct Receipt {
    void Fields(auto& field) { field(run, first_flow); }

    std::string run;
    int64_t first_flow = 0;
  };

  // Returns whether the batch has been recorded before, and then gives it its verdicts.
  bool Recall(uint64_t retry_key, BatchVerdicts& verdicts);
  void Remember(uint64_t retry_key, const BatchVerdicts& verdicts);
  void CloseWindow();
  void Keep(std::optional<internal::Window> window);

  const WindowOptions options_;
  const std::string run_;
  const uint64_t seed_;
  std::atomic<int64_t> flows_ = 0;
  std::atomic<int64_t> alerts_ = 0;
  std::atomic<int64_t> windows_ = 0;
  AlertGroups alert_groups_;

  mutable std::mutex deployment_mutex_;
  Deployment deployment_;
  std::optional<v1::FeatureSchema> schema_;

  // Guards all that follows.
  std::mutex mutex_;
  std::condition_variable_any changed_;
  HourTally tally_;
  Judge judge_;
  std::optional<WindowBuilder> builder_;
  Time window_opened_;
  std::map<std::string, std::string> places_;
  // What the next checkpoint has so far, and whether there is anything for it.
  Checkpoint next_;
  bool has_news_ = false;
  int64_t checkpoints_ = 0;
  StateTable<Receipt> receipts_;
  absl::flat_hash_map<uint64_t, BatchVerdicts> recent_;
  std::deque<uint64_t> recent_order_;
  size_t recent_flows_ = 0;
};

}  // namespace driftgate
