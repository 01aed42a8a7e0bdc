#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "lib/model/deployment.h"
#include "lib/sensor/alert_groups.h"
#include "lib/sensor/window_builder.h"

namespace driftgate {

// One batch's verdicts, all by one model. One that is reused stops allocating.
struct BatchVerdicts {
  Verdict operator[](size_t row) const { return scores.incumbent[row]; }

  // The number of the first flow; the rest follow on.
  int64_t first_flow = 0;
  BatchScores scores;
};

// The scoring half of driftgate. Thread-safe: callers score in parallel and take turns only to add
// their flows to the open window.
class Sensor {
 public:
  // Called with each closed window, in order. While it blocks, scoring does too.
  using WindowSink = std::function<void(internal::Window)>;

  Sensor(const WindowOptions& options, std::string run, uint64_t seed, WindowSink sink)
      : options_(options), run_(std::move(run)), seed_(seed), sink_(std::move(sink)) {}

  // The features that the sensor takes. The first that it is offered hold for good, and are
  // returned; a deployment offers its incumbent's.
  const v1::FeatureSchema& Adopt(const v1::FeatureSchema& offered);
  // Null until then.
  const v1::FeatureSchema* schema() const;

  // Takes effect from the next batch, and never waits for one. Its models are of `schema()`.
  void Deploy(Deployment deployment);
  Deployment deployment() const;

  // `batch` must be of `schema()`. A batch whose `retry_key` was
  // seen lately gets its earlier verdicts and is not counted again.
  void Score(const FlowBatch& batch, std::optional<uint64_t> retry_key, Time now,
             BatchVerdicts& verdicts);
  // The second half of Score, for a caller who keeps batches in order while it scores several at
  // once. `verdicts.scores` have been computed with `models`.
  void Record(const FlowBatch& batch, const Deployment& models, std::optional<uint64_t> retry_key,
              Time now, BatchVerdicts& verdicts);

  // Closes the open window if it has reached its greatest age.
  void Tick(Time now);
  void Flush();

  AlertGroups& alert_groups() { return alert_groups_; }
  const std::string& run() const { return run_; }
  // Since the sensor was made.
  int64_t flows() const { return flows_; }
  int64_t alerts() const { return alerts_; }

 private:
  void Remember(uint64_t retry_key, const BatchVerdicts& verdicts);
  void FlushLocked();

  const WindowOptions options_;
  const std::string run_;
  const uint64_t seed_;
  const WindowSink sink_;
  std::atomic<int64_t> flows_ = 0;
  std::atomic<int64_t> alerts_ = 0;
  AlertGroups alert_groups_;

  mutable std::mutex deployment_mutex_;
  Deployment deployment_;
  std::optional<v1::FeatureSchema> schema_;

  // Guards all that follows.
  std::mutex window_mutex_;
  std::optional<WindowBuilder> builder_;
  Time window_opened_;
  absl::flat_hash_map<uint64_t, BatchVerdicts> recent_;
  std::deque<uint64_t> recent_order_;
  size_t recent_flows_ = 0;
};

}  // namespace driftgate
