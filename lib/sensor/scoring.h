#pragma once

#include <vector>

#include "lib/flow/window.h"
#include "lib/model/deployment.h"

namespace driftgate {

struct Verdict {
  double score;
  bool alert;
  int64_t model_version;
};

void ToProto(const Verdict& verdict, const FlowId& id, v1::Verdict& out);

// What one model made of each flow of a batch.
struct ModelScores {
  // Without a model every score is 0, and no flow alerts.
  void Compute(const VersionedModel& model, const FeatureRows& rows);
  Verdict operator[](size_t row) const { return {scores[row], scores[row] > threshold, version}; }

  int64_t version = 0;
  double threshold = 0;
  std::vector<double> scores;
};

// What a deployment made of a batch. One that is reused stops allocating.
struct BatchScores {
  void Compute(const Deployment& deployment, const FeatureRows& rows);

  ModelScores incumbent;
  std::vector<ModelScores> shadows;
};

}  // namespace driftgate
