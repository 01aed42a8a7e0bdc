#include <optional>

#include "daemon/api/flow_streams.h"
#include "daemon/api/rpc.h"
#include "daemon/sources/source_batch.h"
#include "lib/base/lanes.h"
#include "lib/flow/feature_sets.h"
#include "lib/sensor/wire.h"

namespace driftgate {
namespace {

constexpr int kMaxBatchFlows = 16'384;
constexpr int kMaxBatchSightings = 16'384;

v1::FeatureSchema Named(v1::FeatureSchema schema) {
  if (schema.feature_set().empty()) schema.set_feature_set(std::string(kTableFeatures));
  return schema;
}

constexpr int kMaxEndingStreams = 2;

absl::Status AddSightings(const google::protobuf::RepeatedPtrField<v1::Sighting>& messages,
                          FlowBatch& batch) {
  if (messages.size() > kMaxBatchSightings) {
    return InvalidArgument("the batch has {} sightings, over the limit of {}; split it",
                           messages.size(), kMaxBatchSightings);
  }
  size_t least = 0;
  const auto add = [&](const v1::Sighting& message) -> absl::Status {
    ASSIGN_OR_RETURN(Sighting sighting, SightingFromProto(message));
    if (sighting.before_row < least || sighting.before_row > batch.size()) {
      return InvalidArgument(
          "before_flow is {}, and must be from {} to {}: in order, and within the batch",
          sighting.before_row, least, batch.size());
    }
    least = sighting.before_row;
    batch.sightings().push_back(std::move(sighting));
    return absl::OkStatus();
  };
  for (int i = 0; i < messages.size(); ++i) {
    if (const absl::Status added = add(messages[i]); !added.ok())
      return At(fmt::format("sightings[{}]", i), added);
  }
  return absl::OkStatus();
}

// One client's stream of batches. While one is scored, the next is read.
class ScoringStream {
 public:
  ScoringStream(RawStream& stream, const Pass& pass, const Backend& backend, SourceHealth& health,
                std::atomic<int>& ending)
      : stream_(stream),
        pass_(pass),
        sensor_(backend.sensor),
        checkpointer_(*backend.checkpointer),
        health_(health),
        ending_(ending) {}

  // Answers every batch before the first that is refused.
  absl::Status Run() {
    // A stream ends only once its flows are on disk. A client that opens the next without waiting
    // for that is slowed down, as it would otherwise run into its limit of open streams.
    if (ending_ >= kMaxEndingStreams) checkpointer_.Sync().IgnoreError();
    Lanes().Run<Batch>([this](Batch& batch) { return Take(batch); },
                       [](Batch& batch) { batch.Score(); },
                       [this](Batch& batch) { Answer(batch); });
    if (!refusal_.ok() && request_.flows() > 0) {
      health_.Skipped("refused_batch", request_.flows(),
                      "a batch was refused: " + MessageOf(refusal_));
    }
    // Scoring goes on while the store fails, which the daemon's status tells of.
    ++ending_;
    checkpointer_.Sync().IgnoreError();
    --ending_;
    return refusal_;
  }

 private:
  struct Batch : SourceBatch {
    std::string id;
  };

  // A batch is checked before the next is read: a read cannot be called off, so a refusal would
  // have to wait for a client who is waiting for the answer.
  bool Take(Batch& batch) {
    if (!stream_.Read(request_bytes_)) return false;
    refusal_ = Decode(batch);
    return refusal_.ok();
  }

  absl::Status Decode(Batch& batch) {
    RETURN_IF_ERROR(request_.Open(request_bytes_));
    RETURN_IF_ERROR(pass_.Check());
    if (request_.flows() > kMaxBatchFlows) {
      return InvalidArgument("the batch has {} flows, over the limit of {}; split it",
                             request_.flows(), kMaxBatchFlows);
    }
    RETURN_IF_ERROR(CheckLength("batch_id", request_.batch_id(), kMaxTextBytes));
    if (const v1::FeatureSchema* schema = request_.schema()) {
      if (sensor_.schema() == nullptr) RETURN_IF_ERROR(CheckSchema(*schema));
      ASSIGN_OR_RETURN(order_, MatchFeatures(*schema, sensor_.Adopt(Named(*schema))));
    }
    if (!order_)
      return InvalidArgument("a stream's first batch needs a schema; GetStatus gives the model's");
    batch.flows.Reset(*sensor_.schema());
    RETURN_IF_ERROR(request_.AddTo(batch.flows, *order_));
    RETURN_IF_ERROR(AddSightings(request_.sightings(), batch.flows));
    // A label that comes with a flow can answer a probe, which is not for a sensor to do.
    if (pass_.caller().role() != v1::ROLE_OPERATOR) {
      for (size_t row = 0; row < batch.flows.size(); ++row)
        batch.flows.record(row).label = v1::LABEL_UNSPECIFIED;
    }
    batch.id = request_.batch_id();
    // Two clients may well both count their batches from 1, so the flows are part of the key.
    batch.origin.retry_key =
        batch.id.empty() ? std::nullopt : std::optional(request_.Fingerprint());
    batch.origin.source = "grpc " + pass_.caller().name();
    batch.models = sensor_.deployment();
    return absl::OkStatus();
  }

  void Answer(Batch& batch) {
    if (stream_.has_ended()) return;
    batch.Record(sensor_, health_);
    // A client that names its batches sends again what is not answered, and forgets what is.
    const absl::Status stored = batch.id.empty() ? absl::OkStatus() : checkpointer_.Sync();
    if (!stored.ok()) return stream_.End(stored);
    EncodeResponse(batch.id, batch.verdicts.scores.incumbent, batch.verdicts.reasons,
                   {batch.verdicts.run, batch.verdicts.first_flow}, response_bytes_);
    stream_.Write(response_bytes_);
  }

  RawStream& stream_;
  const Pass& pass_;
  Sensor& sensor_;
  Checkpointer& checkpointer_;
  SourceHealth& health_;
  // How many streams are only waiting for the disk.
  std::atomic<int>& ending_;

  // Used by the lane that is taking a batch.
  std::string request_bytes_;
  WireRequest request_;
  std::optional<FeatureOrder> order_;
  absl::Status refusal_;
  // Used by the lane that is answering one.
  std::string response_bytes_;
};

}  // namespace

FlowStreams::Handler MakeFlowHandler(const Backend& backend, SourceHealth& clients) {
  return [backend, &clients, ending = std::make_shared<std::atomic<int>>(0)](RawStream& stream,
                                                                             const Pass& pass) {
    return ScoringStream(stream, pass, backend, clients, *ending).Run();
  };
}

}  // namespace driftgate
