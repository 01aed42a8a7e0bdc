#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lib/base/status.h"
#include "lib/flow/batch.h"

namespace driftgate {

// Counts by reason. Only the first occurrence of a reason allocates.
class ReasonCounts {
 public:
  // Returns whether the reason is new.
  bool Add(std::string_view reason) {
    const auto found = counts_.find(reason);
    if (found == counts_.end()) return counts_.emplace(reason, 1).second;
    ++found->second;
    return false;
  }

  // Adds the counts of `other`, and sets them to zero.
  void TakeAll(ReasonCounts& other) {
    for (auto& [reason, count] : other.counts_) {
      if (count > 0) counts_[reason] += std::exchange(count, 0);
    }
  }

  const std::map<std::string, int64_t, std::less<>>& counts() const { return counts_; }

 private:
  std::map<std::string, int64_t, std::less<>> counts_;
};

// What reading left out or mended, summed over all inputs.
struct ReadReport {
  // Moves here the counts of `other`, and those of its warnings that are new.
  void TakeAll(ReadReport& other) {
    skipped.TakeAll(other.skipped);
    adjusted.TakeAll(other.adjusted);
    for (std::string& warning : std::exchange(other.warnings, {})) {
      if (std::ranges::count(warnings, warning) == 0) warnings.push_back(std::move(warning));
    }
  }

  // Rows or packets that are in no flow.
  ReasonCounts skipped;
  // Values that were replaced, and flows that were cut short, by a stated rule.
  ReasonCounts adjusted;
  // The place of the first skip for each reason, and other things the user should know.
  std::vector<std::string> warnings;
  // The first distinct values of the label column.
  std::set<std::string, std::less<>> label_values;
};

// A finite stream of flows of one schema. Not thread-safe.
class FlowSource {
 public:
  virtual ~FlowSource() = default;

  virtual const v1::FeatureSchema& schema() const = 0;

  // Adds flows to `batch` until it is `full(limit)` or the input ends. After an error the batch
  // holds the flows that came before it.
  virtual absl::Status Read(FlowBatch& batch, size_t limit) = 0;
};

}  // namespace driftgate
