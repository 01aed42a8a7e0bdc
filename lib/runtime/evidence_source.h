#pragma once

#include "lib/adapt/messages.h"
#include "lib/runtime/tables.h"

namespace driftgate {

// Answers the controller's requests for evidence: from retained windows and an analyst in the
// daemon and in a replay, and from pools in a study. It is called inside the step's transaction.
class EvidenceSource {
 public:
  virtual ~EvidenceSource() = default;

  // Returns the labels that have arrived so far; it never waits for more.
  virtual EvidenceArrived Answer(const Acquire& request, Tables& tables, Time now) = 0;
  // Empty if there is too little traffic.
  virtual TrafficSample Answer(const SampleTraffic& request, Tables& tables) = 0;
  // Tends the standing queue of requests.
  virtual void Ask(const ReviewLabels& request, Tables& tables, Time now) = 0;
};

}  // namespace driftgate
