#pragma once

#include <span>
#include <vector>

#include "driftgate/internal/bundle.pb.h"
#include "lib/base/status.h"
#include "lib/flow/batch.h"
#include "lib/model/tree_kernel.h"

namespace driftgate {

// Checks a member with trees that was read from outside.
absl::Status ValidateTrees(const internal::Member& member, const v1::FeatureSchema& schema);

// Gives the very scores that XGBoost gives, on every instruction set. Thread-safe.
class TreeScorer {
 public:
  // `numbers` is how many of a flow's features are numbers.
  TreeScorer(const internal::Member& member, int numbers);

  void Score(const FeatureRows& rows, std::span<double> scores) const;

 private:
  // An input that some split reads. Each has a row of the tile.
  struct Input {
    size_t column;
    // For a text: the category that makes it 1.
    std::optional<uint64_t> category;
  };

  void FillTile(const FeatureRows& rows, size_t first, size_t count, float* tile) const;

  std::vector<Input> inputs_;
  std::vector<TreeSplit> splits_;
  std::vector<uint32_t> sizes_;
};

}  // namespace driftgate
