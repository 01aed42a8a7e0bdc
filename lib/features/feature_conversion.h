// Gives labelled flows and training rows the features of another feature set. A missing feature is
// never filled with zero: a flow gets all the new features or none.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "lib/labels/label_table.h"

namespace driftgate {

// Where a flow's new features came from.
enum class FeatureOrigin : uint8_t { kNowhere, kStored, kRecord, kInput };

// Converts kept flows: from the values that they have or once had, else from their records, else
// from the same flow in an input.
class FlowConverter {
 public:
  // `flows` have the features `from`, or none.
  FlowConverter(const v1::FeatureSchema& from, v1::FeatureSchema to, std::vector<KeptFlow> flows);

  // `batch` has the new features.
  void Offer(const FlowBatch& batch);

  struct Converted {
    KeptFlow flow;
    FeatureOrigin origin = FeatureOrigin::kNowhere;
  };
  // In the order given.
  std::vector<Converted> Finish() &&;

 private:
  // A flow that only an input can convert.
  struct Wanted {
    size_t index;
    std::optional<v1::Flow> match;
    bool ambiguous = false;
  };

  void OfferByTuple(const v1::Flow& offered, Wanted& wanted) const;
  void OfferBySourceId(const v1::Flow& offered, Wanted& wanted) const;

  v1::FeatureSchema to_;
  // The name of each new number and then each text, as `KeptFlow::spare` has it.
  std::vector<std::string> keys_;
  // Until Finish, each has all its values in `spare` and no features.
  std::vector<Converted> flows_;
  absl::flat_hash_map<std::string, std::vector<Wanted>> by_community_id_;
  absl::flat_hash_map<std::string, std::vector<Wanted>> by_source_id_;
};

// Converts a bundle's rows, which have no record. Where the new features are not among the old, a
// row is recognised in an input by its time and by the features that both sets have.
class RowConverter {
 public:
  RowConverter(const v1::FeatureSchema& from, const v1::FeatureSchema& to);

  // Before the first Offer, for each row that is to be converted.
  void Expect(const internal::EvidenceRow& row);
  // `row` has the new features.
  void Offer(const internal::EvidenceRow& row);
  // Nothing if no offered row matches, or if several do that differ.
  std::optional<internal::EvidenceRow> Convert(internal::EvidenceRow row) const;

 private:
  struct Match {
    std::optional<internal::EvidenceRow> row;
    bool ambiguous = false;
  };

  // The old position of each new feature, if all have one.
  std::optional<FeatureOrder> subset_;
  // The positions of the shared numbers.
  std::vector<int> shared_from_;
  std::vector<int> shared_to_;
  absl::flat_hash_map<uint64_t, Match> matches_;
};

}  // namespace driftgate
