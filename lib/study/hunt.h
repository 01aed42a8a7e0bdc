#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "lib/incident/tracker.h"
#include "lib/sensor/judge.h"

namespace driftgate {

struct HuntResult {
  // "2 of 40 hosts need a look, in 13,001 flows over 7 days."
  std::string Headline() const;

  int64_t flows = 0;
  // Home hosts that began a connection or answered one.
  int64_t hosts = 0;
  // The span of the traffic.
  Time start;
  Time end;
  // The most urgent first.
  std::vector<v1::Incident> incidents;
  // Entries that the detectors' tables dropped for lack of room.
  int64_t evicted = 0;
  // What may make the result wrong, and what to do about it.
  std::vector<std::string> warnings;
};

// Takes recorded traffic the way that a daemon does, from verdicts to incidents, without its store
// or its windows. Not thread-safe.
class Hunt {
 public:
  Hunt(const DetectionOptions& detection, const IncidentOptions& incidents)
      : judge_(detection), tracker_(incidents) {}

  // Returns why each flow alerts, as Judge does. It holds until the next call.
  const std::vector<const Kind*>& Add(const FlowBatch& batch, const ModelPtr& model,
                                      const ModelScores& scores);
  // Fails if no flow said who talked to whom and when.
  absl::StatusOr<HuntResult> Finish();

  Detection& detection() { return judge_.detection(); }

 private:
  void Track();
  void Survey(const FlowRecord& flow);
  std::string AdviceOnHome() const;

  Judge judge_;
  IncidentTracker tracker_;
  std::vector<const Kind*> reasons_;
  HuntResult result_;
  int64_t without_addresses_ = 0;
  int64_t without_time_ = 0;
  // How often the commonest networks occur in the first flows, to suggest a home.
  absl::flat_hash_map<IpAddress, int64_t> networks_;
};

}  // namespace driftgate
