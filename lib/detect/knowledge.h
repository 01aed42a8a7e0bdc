#pragma once

#include <memory>
#include <optional>

#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/types/span.h>

#include "driftgate/internal/learning.pb.h"
#include "lib/detect/activity_features.h"
#include "lib/model/model.h"

namespace driftgate {

// Scores activities with an ActivityModel. Thread-safe.
class ActivityScorer {
 public:
  // One of version 0 alerts on nothing.
  explicit ActivityScorer(const internal::ActivityModel& model = {});

  int64_t version() const { return version_; }
  // How far the score is above the threshold. Trees that have seen a handful of activities take
  // whatever is unlike those for an attack, so only one of a known attack's shape can be above it.
  double Margin(absl::Span<const float> features) const;
  bool Alerts(absl::Span<const float> features) const { return Margin(features) > 0; }

 private:
  int64_t version_;
  double threshold_;
  uint32_t attack_shapes_;
  std::shared_ptr<const MemberScorer> trees_;
};

// Fails if the activity lacks what an answer of this scope would be widened to.
absl::Status CheckScope(v1::Scope scope, const v1::Activity& activity);

// The keys by which a sensor knows the flows that an answer decides.
std::vector<uint64_t> RulingKeys(const v1::Answer& answer);

// What has been learnt from answers, ready to judge flows by. Immutable.
class Knowledge {
 public:
  using Ruling = internal::Knowledge::Ruling;

  explicit Knowledge(const internal::Knowledge& message = {});

  // The narrowest answer that covers the flow. Null if none does.
  const Ruling* Find(const Observation& seen) const;
  const Ruling* Find(const v1::Activity& activity) const;
  const ActivityScorer& scorer() const { return scorer_; }

 private:
  const Ruling* FindKey(uint64_t key) const;

  absl::flat_hash_map<uint64_t, Ruling> rulings_;
  ActivityScorer scorer_;
};

}  // namespace driftgate
