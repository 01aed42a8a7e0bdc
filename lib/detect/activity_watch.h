#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "lib/detect/knowledge.h"

namespace driftgate {

// Looks at each activity now and then: at its first four flows, whenever it has grown by half, when
// a behaviour finds something in it, and hourly. Each time the activity model judges it, and a
// sample is kept for the learner. So a flood costs, and weighs, hardly more than a beacon.
class ActivityWatch {
 public:
  ActivityWatch(StateTables& tables, size_t capacity)
      : looks_(tables, "activity_looks", capacity) {}

  void Learn(std::shared_ptr<const Knowledge> knowledge) { knowledge_ = std::move(knowledge); }
  const Knowledge& knowledge() const { return *knowledge_; }
  // Between two calls of Take it keeps so many samples, and four times as many of what was found.
  void KeepSamples(size_t most = 256) { most_samples_ = most; }

  // `severity` is that of the flow's worst finding by a behaviour, and `example` fills in a
  // sample's flow. Returns whether the model takes the activity for an attack.
  bool Add(const Observation& seen, v1::Severity severity, int64_t answer_id,
           absl::FunctionRef<void(v1::ScoredFlow&)> example);
  std::vector<internal::ActivitySample> Take() { return std::exchange(samples_, {}); }

 private:
  struct Look {
    void Fields(auto& field) { field(time, flows, severity, model_version, alerts); }

    Time time;
    int64_t flows = 0;
    // A v1::Severity.
    int severity = 0;
    int64_t model_version = 0;
    bool alerts = false;
  };

  StateTable<Look> looks_;
  std::shared_ptr<const Knowledge> knowledge_ = std::make_shared<Knowledge>();
  size_t most_samples_ = 0;
  std::vector<internal::ActivitySample> samples_;
};

}  // namespace driftgate
