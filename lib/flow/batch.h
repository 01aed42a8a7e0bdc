#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "driftgate/v1/flow.pb.h"
#include "lib/base/matrix.h"
#include "lib/base/status.h"
#include "lib/flow/record.h"
#include "lib/flow/schema.h"
#include "lib/flow/sighting.h"

namespace driftgate {

// The longest text feature or source id.
inline constexpr size_t kMaxTextBytes = 256;

// The number that stands for a text feature: the StableHash of its lower-case form, with "-" taken
// as empty. Stored models depend on its values.
uint64_t CategoryOf(std::string_view text);

// All that a model sees of some flows.
struct FeatureRows {
  Matrix numbers;
  // The CategoryOf each text feature.
  Rows<uint64_t> categories;

  size_t size() const { return numbers.rows(); }
};

// Flows of one schema, and what was seen beside them. A batch that is refilled reuses its memory.
class FlowBatch {
 public:
  // A source hands a batch on once it has so many, however few its flows.
  static constexpr size_t kMaxSightings = 1024;

  FlowBatch() = default;
  explicit FlowBatch(const v1::FeatureSchema& schema) { Reset(schema); }

  // Empties the batch and shapes it for `schema`.
  void Reset(const v1::FeatureSchema& schema);
  // Sightings are kept.
  void Resize(size_t size);

  // Adds a flow with a blank record and returns its row. The caller sets every feature.
  size_t Add();
  // Adds a flow from a client, whose features are at `order`. A refusal adds nothing.
  absl::Status Add(const v1::Flow& flow, const FeatureOrder& order);
  // Copies a row of a batch of the same schema to `row`, growing to hold it.
  void Copy(size_t row, const FlowBatch& from, size_t from_row);

  // Adds a NameSighting or a SignatureAlert, after the flows so far.
  void Note(decltype(Sighting::what) what) { sightings_.push_back({size(), std::move(what)}); }

  // These count flows only.
  size_t size() const { return features_.size(); }
  bool empty() const { return size() == 0; }
  // Whether a source that fills it up to `limit` must stop.
  bool full(size_t limit) const { return size() >= limit || sightings_.size() >= kMaxSightings; }
  // Whether it has neither a flow nor a sighting.
  bool blank() const { return empty() && sightings_.empty(); }
  std::vector<Sighting>& sightings() { return sightings_; }
  const std::vector<Sighting>& sightings() const { return sightings_; }
  const FeatureRows& features() const { return features_; }
  FlowRecord& record(size_t row) { return records_[row][0]; }
  const FlowRecord& record(size_t row) const { return records_[row][0]; }
  std::span<double> numbers(size_t row) { return features_.numbers[row]; }
  std::span<const std::string> texts(size_t row) const { return texts_[row]; }
  void SetText(size_t row, size_t column, std::string_view text);

  // Without the Community ID, which is worked out only for a flow that someone looks at.
  void ToProto(size_t row, v1::Flow& flow) const;

 private:
  FeatureRows features_;
  Rows<std::string> texts_;
  Rows<FlowRecord> records_{0, 1};
  std::vector<Sighting> sightings_;
};

// These check what a client gave. An empty address is none.
absl::StatusOr<IpAddress> CheckedAddress(const std::string& text);
absl::StatusOr<Time> CheckedTime(const google::protobuf::Timestamp& time);

// Sets all of `flow` but the features and the Community ID.
void RecordToProto(const FlowRecord& record, v1::Flow& flow);
// Checks a client's flow and converts all of it but the features.
absl::StatusOr<FlowRecord> RecordFromProto(const v1::Flow& flow);

// Fills in `community_id` if the flow has its whole tuple.
void AddCommunityId(v1::Flow& flow);

}  // namespace driftgate
