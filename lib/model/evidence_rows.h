#pragma once

#include <algorithm>
#include <vector>

#include "driftgate/internal/bundle.pb.h"
#include "lib/flow/batch.h"

namespace driftgate {

using Evidence = std::vector<internal::EvidenceRow>;

// `rows` is an Evidence or a bundle's repeated field; all its rows have one schema.
template <typename Range>
FeatureRows FeaturesOf(const Range& rows) {
  FeatureRows features;
  if (rows.empty()) return features;
  features.numbers.Reshape(rows.size(), rows.begin()->numbers_size());
  features.categories.Reshape(rows.size(), rows.begin()->categories_size());
  size_t at = 0;
  for (const internal::EvidenceRow& row : rows) {
    std::ranges::copy(row.numbers(), features.numbers[at].begin());
    std::ranges::copy(row.categories(), features.categories[at++].begin());
  }
  return features;
}

// Whether a label was given for this very flow, and so may answer a request. Bulk labels only
// train.
constexpr bool IsAnswer(v1::LabelSource source) {
  return source == v1::LABEL_SOURCE_INPUT || source == v1::LABEL_SOURCE_ANALYST;
}

inline bool IsAttack(const internal::EvidenceRow& row) { return row.label() == v1::LABEL_ATTACK; }

}  // namespace driftgate
