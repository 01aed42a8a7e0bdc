// The two ways in which `replay` puts policies side by side on one input.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lib/config/settings.h"
#include "lib/study/site_replay.h"
#include "tools/cli/output.h"

namespace driftgate {

struct PolicyOutcome {
  std::string name;
  ReplayResult result;
  // Where flows have addresses and times.
  std::vector<v1::Incident> incidents;
  int64_t false_incidents = 0;
  std::vector<HostOutcomes::Host> attackers;
};

struct ReplayOutcome {
  std::vector<PolicyOutcome> policies;
  PolicyOutcome never;
  // Of a site that learns: the same, had no model been trained on the answers.
  std::optional<PolicyOutcome> answers_alone;
};

class ReplayRuns {
 public:
  virtual ~ReplayRuns() = default;

  // Writes the first policy's verdicts.
  virtual absl::Status Add(const FlowBatch& batch, OutputFile& verdicts) = 0;
  virtual absl::StatusOr<ReplayOutcome> Finish() = 0;
};

struct FlowRunOptions {
  // Null for a first day.
  ModelPtr first;
  // The most labels, over so many flows; or 0.
  int64_t label_budget = 0;
  int64_t flows = 0;
  bool keeps_trace = false;
};

// The loop that asks about single flows and trains flow models. Its verdicts are the model's, and
// its incidents the behaviours'.
absl::StatusOr<std::unique_ptr<ReplayRuns>> ReplayFlows(const Settings& settings,
                                                        const std::vector<std::string>& policies,
                                                        const v1::FeatureSchema& schema,
                                                        const FlowRunOptions& options);

// A site with no model, which is asked about activities. Each policy is `auto` or `never`.
std::unique_ptr<ReplayRuns> ReplaySite(const Settings& settings,
                                       const std::vector<std::string>& policies,
                                       const AnalystOptions& analyst);

}  // namespace driftgate
