#pragma once

#include <deque>
#include <optional>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "lib/base/random.h"
#include "lib/learn/learner.h"
#include "lib/sensor/event_clock.h"
#include "lib/study/host_outcomes.h"
#include "lib/study/hunt.h"
#include "lib/study/replay.h"

namespace driftgate {

struct AnalystOptions {
  // With no analyst, the behaviours work alone.
  bool answers = true;
  // Without it, answers decide their own activities and teach nothing.
  bool trains = true;
  // In event time.
  Duration delay{};
  // The share of answers that are wrong.
  double error_rate = 0;
  // The most questions in all, or 0 for no limit.
  int64_t total = 0;
};

// Runs a site that starts with no model on recorded traffic: behaviours, questions, answers and the
// activity model, as a daemon would. The input's labels play the analyst, who answers an activity
// by the majority of its labelled flows so far. Not thread-safe.
class SiteReplay {
 public:
  // Answers take effect between batches, so these should be no larger.
  static constexpr size_t kBatchFlows = 16;

  SiteReplay(const DetectionOptions& detection, const IncidentOptions& incidents,
             const LearnerSettings& learner, const AnalystOptions& analyst);

  // Returns why each flow alerts, as Hunt does.
  const std::vector<const Kind*>& Add(const FlowBatch& batch);
  // A window is an hour of event time.
  ReplayResult Finish();

  // The most urgent first. Call it once, at the end.
  std::vector<v1::Incident> Incidents();
  const HostOutcomes& hosts() const { return hosts_; }
  // The activity model that is serving, or 0.
  int64_t model_version() const { return version_; }

 private:
  void Step(Time now);
  v1::Answer AnswerTo(const internal::Question& question, Time now);
  void AddToTrace();

  const LearnerSettings settings_;
  const AnalystOptions analyst_;
  Random errors_;
  Hunt hunt_;
  HostOutcomes hosts_;
  ActivityLearner learner_;
  int64_t revision_ = 0;
  int64_t version_ = 0;
  EventClock clock_;
  // By the fingerprint of its key: how many more of an activity's flows are attacks than benign.
  // Only activities that have a labelled flow are here.
  absl::flat_hash_map<uint64_t, int64_t> lead_;
  std::deque<internal::Question> unanswered_;
  // When the questions of the last day were asked.
  std::deque<Time> asked_;
  int64_t questions_ = 0;
  ReplayResult result_{.of_site = true};
};

}  // namespace driftgate
