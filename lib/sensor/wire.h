// ScoreFlows's messages, straight between their bytes and a batch. It is kept for speed: with
// Protobuf's parser, a daemon with trees takes twice the processor time over a stream of flows
// (docs/performance.md). Only the usual encoding is read here: anything else, and every refusal, is
// left to Protobuf and FlowBatch::Add.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "driftgate/v1/flow_service.pb.h"
#include "lib/detect/detector.h"
#include "lib/flow/batch.h"
#include "lib/flow/window.h"
#include "lib/sensor/scoring.h"

namespace driftgate {

// A v1::ScoreFlowsRequest whose flows are still bytes. One that is reused stops allocating.
class WireRequest {
 public:
  // `bytes` must outlive the calls that follow.
  absl::Status Open(std::string_view bytes);

  const std::string& batch_id() const { return rest_.batch_id(); }
  // Null if it has none.
  const v1::FeatureSchema* schema() const { return rest_.has_schema() ? &rest_.schema() : nullptr; }
  int64_t flows() const { return std::ssize(flows_) + rest_.flows_size(); }
  const auto& sightings() const { return rest_.sightings(); }
  // Of the batch id, the flows and the sightings. It is the same after a restart.
  uint64_t Fingerprint() const;

  // Adds the flows to `batch`, as far as the first that is refused.
  absl::Status AddTo(FlowBatch& batch, const FeatureOrder& order) const;

 private:
  std::vector<std::string_view> flows_;
  // The other fields, and any flows that follow a field of an unusual kind.
  v1::ScoreFlowsRequest rest_;
};

// Sets `bytes` to a v1::ScoreFlowsResponse. `first` names the batch's first flow.
void EncodeResponse(const std::string& batch_id, const ModelScores& scores,
                    std::span<const Kind* const> reasons, FlowId first, std::string& bytes);

}  // namespace driftgate
