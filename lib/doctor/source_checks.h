#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "driftgate/v1/source.pb.h"
#include "lib/doctor/traffic_survey.h"

namespace driftgate {

// "The interface eth0", to begin a sentence with.
std::string SourceWords(v1::SourceKind kind, const std::string& name);

// Finds the problems of one of a daemon's sources. Not thread-safe.
class SourceChecks {
 public:
  explicit SourceChecks(std::vector<std::string> home) : traffic_(std::move(home)) {}

  void Add(const FlowBatch& batch, Time now) { traffic_.Add(batch, now); }
  // To be called every so often, so that old losses are forgotten.
  void Tick(const v1::SourceStatus& source, Time now);
  void Check(const v1::SourceStatus& source, Problems& problems) const;

 private:
  struct Counts {
    static Counts Of(const v1::SourceStatus& source);

    int64_t flows = 0;
    int64_t dropped = 0;
    int64_t unreadable = 0;
    int64_t sampled = 0;
  };

  TrafficSurvey traffic_;
  // What has been counted since `earlier_` is recent.
  Counts earlier_;
  Counts later_;
  std::optional<Time> marked_at_;
};

}  // namespace driftgate
