#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "lib/config/loop_options.h"
#include "lib/runtime/analyst_evidence.h"
#include "lib/sensor/window_builder.h"
#include "lib/study/offline_loop.h"

namespace driftgate {

struct ReplayResult {
  int64_t flows = 0;
  int64_t alerts = 0;
  Accuracy accuracy;
  int64_t windows = 0;
  int64_t labels = 0;
  // Oldest first.
  std::vector<v1::Proposal> proposals;
  std::vector<Swap> swaps;
  VersionedModel incumbent;
  // Whether it was asked about activities, and so has no flow model.
  bool of_site = false;
  // Without KeepTrace, only the last point.
  Trace trace;
  // The event time at which the first window began, if the flows carry any.
  std::optional<Time> start;
};

// Runs the whole loop on recorded flows, whose labels play the analyst. Its clock is their event
// time or, where they have none, one window span for each window. Not thread-safe.
class Replay {
 public:
  // With no `first` model it starts as a daemon does on its first day.
  static absl::StatusOr<std::unique_ptr<Replay>> Start(const LoopOptions& options,
                                                       const v1::FeatureSchema& schema,
                                                       const ModelPtr& first);

  // Limits it to so many `labels` in all, released evenly over so many `flows`.
  void SetBudget(int64_t labels, int64_t flows) { budget_ = {labels, flows}; }
  void KeepTrace() { keeps_trace_ = true; }

  // Scores the flows in order. A commit serves from the flow after the window that led to it.
  absl::Status Add(const FlowBatch& batch, std::vector<Verdict>& verdicts);
  absl::StatusOr<ReplayResult> Finish();

  // The first that served. Null until there is one.
  const ModelPtr& first_model() const { return first_; }
  // The rows of the latest batch that closed a window, in order.
  const std::vector<size_t>& closing_rows() const { return closing_rows_; }

 private:
  Replay(const LoopOptions& options, const v1::FeatureSchema& schema);
  absl::Status Close(internal::Window window);
  absl::Status AddToTrace();

  Duration window_span_;
  AnalystEvidence analyst_;
  WindowBuilder builder_;
  std::unique_ptr<OfflineLoop> loop_;
  std::optional<std::pair<int64_t, int64_t>> budget_;
  // What the time was when the event clock began.
  std::optional<Time> epoch_;
  ModelPtr first_;
  bool keeps_trace_ = false;
  std::vector<size_t> closing_rows_;
  BatchScores scores_;
  ReplayResult result_;
};

}  // namespace driftgate
