#pragma once

#include <map>
#include <string>
#include <vector>

#include "lib/detect/detection.h"
#include "lib/sensor/scoring.h"
#include "lib/sensor/suppression.h"

namespace driftgate {

// Gives each scored flow its verdict, and reports findings. The daemon and `hunt` both go through
// this. Not thread-safe.
//
// Detection decides about flows that have addresses and a time, and a novelty baseline has no say
// there. For the rest, the flow model's word is the verdict.
class Judge {
 public:
  explicit Judge(const DetectionOptions& options) : detection_(options) {}

  void SetSuppressions(const std::vector<Suppression>& suppressions);

  // `scores` are `model`'s, which may be null, and `first` names the batch's first flow. Sets
  // `reasons` to why each flow alerts, or to null.
  void Add(const FlowBatch& batch, const ModelPtr& model, const ModelScores& scores, FlowId first,
           Time now, std::vector<const Kind*>& reasons);

  Detection& detection() { return detection_; }

 private:
  Detection detection_;
  // By the kind that they name, and under "" those that name none.
  std::map<std::string, SuppressionIndex, std::less<>> suppressions_;
};

}  // namespace driftgate
