#pragma once

#include <cstdint>

#include "lib/adapt/controller.h"
#include "lib/labels/label_status.h"
#include "lib/labels/questions.h"
#include "lib/runtime/evidence_source.h"

namespace driftgate {

// Turns the controller's requests for evidence into questions for an analyst, and reports the
// answers.
class AnalystEvidence final : public EvidenceSource {
 public:
  AnalystEvidence(const LabelOptions& options, uint64_t seed)
      : questions_(options, seed), seed_(seed) {}

  EvidenceArrived Answer(const Acquire& request, Tables& tables, Time now) override;
  TrafficSample Answer(const SampleTraffic& request, Tables& tables) override;
  void Ask(const ReviewLabels& request, Tables& tables, Time now) override;

  LabelBudget& budget() { return questions_.budget(); }

 private:
  Questions questions_;
  uint64_t seed_;
};

// Carries out the request on the retained windows.
TrafficSample DrawTraffic(const SampleTraffic& request, const WindowTable& table, uint64_t seed);

Served ServedBy(const Controller& controller);

}  // namespace driftgate
