#include "lib/adapt/collector.h"

namespace driftgate {

internal::EvidenceRow ToEvidence(const FlowBatch& batch, size_t row) {
  const auto numbers = batch.features().numbers[row];
  const auto categories = batch.features().categories[row];
  const FlowRecord& record = batch.record(row);
  internal::EvidenceRow evidence;
  evidence.mutable_numbers()->Add(numbers.begin(), numbers.end());
  evidence.mutable_categories()->Add(categories.begin(), categories.end());
  evidence.set_label(record.label);
  evidence.set_source(v1::LABEL_SOURCE_INPUT);
  evidence.set_weight(1);
  if (record.start) *evidence.mutable_time() = ToProto(*record.start);
  return evidence;
}

EvidenceCollector::EvidenceCollector(size_t per_class, size_t reference_flows, uint64_t seed)
    : per_class_(per_class),
      reference_flows_(reference_flows),
      random_(seed, "first evidence"),
      classes_{Pool{Reservoir(per_class + kValidationPerClass)},
               Pool{Reservoir(per_class + kValidationPerClass)}},
      traffic_{Reservoir(reference_flows + TrafficSample::kCalibrationFlows)} {}

void EvidenceCollector::Add(const FlowBatch& batch) {
  for (size_t row = 0; row < batch.size(); ++row) {
    Offer(traffic_, batch, row);
    const v1::Label label = batch.record(row).label;
    if (IsKnown(label)) Offer(classes_[label == v1::LABEL_ATTACK ? 1 : 0], batch, row);
  }
}

void EvidenceCollector::Offer(Pool& pool, const FlowBatch& batch, size_t row) {
  const std::optional<size_t> slot = pool.reservoir.Offer(random_);
  if (!slot) return;
  pool.rows.resize(pool.reservoir.size());
  pool.rows[*slot] = ToEvidence(batch, row);
}

FirstEvidence EvidenceCollector::Finish() && {
  FirstEvidence evidence;
  for (Pool& pool : classes_) {
    random_.Shuffle(pool.rows);
    for (size_t i = 0; i < pool.rows.size(); ++i) {
      (i < per_class_ ? evidence.training : evidence.validation).push_back(std::move(pool.rows[i]));
    }
  }
  random_.Shuffle(traffic_.rows);
  evidence.traffic = TrafficSample::Split(std::move(traffic_.rows), reference_flows_);
  return evidence;
}

}  // namespace driftgate
