#pragma once

#include <array>
#include <cstdint>

#include "lib/base/random.h"
#include "lib/drift/baseline.h"
#include "lib/flow/batch.h"
#include "lib/model/evidence_rows.h"

namespace driftgate {

// What a first model is made from.
struct FirstEvidence {
  Evidence training;
  Evidence validation;
  TrafficSample traffic;
};

// Draws a first model's evidence uniformly from a stream of any length, in fixed memory. The
// monitor gets flows at their natural prevalence, labelled or not; training gets up to `per_class`
// of each class, and validation what is left over.
class EvidenceCollector {
 public:
  static constexpr size_t kValidationPerClass = 256;

  EvidenceCollector(size_t per_class, size_t reference_flows, uint64_t seed);

  void Add(const FlowBatch& batch);
  FirstEvidence Finish() &&;

 private:
  struct Pool {
    Reservoir reservoir;
    Evidence rows;
  };

  void Offer(Pool& pool, const FlowBatch& batch, size_t row);

  size_t per_class_;
  size_t reference_flows_;
  Random random_;
  // Benign, then attack.
  std::array<Pool, 2> classes_;
  Pool traffic_;
};

// With weight 1 and the label that came with the flow.
internal::EvidenceRow ToEvidence(const FlowBatch& batch, size_t row);

}  // namespace driftgate
