// Decides from a table's header, and its first rows, what each column is for.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "driftgate/v1/flow.pb.h"
#include "lib/base/status.h"
#include "lib/flow/feature_sets.h"
#include "lib/ingest/tables/column_names.h"
#include "lib/ingest/tables/options.h"

namespace driftgate {

struct ColumnPlan {
  v1::FeatureSchema schema;
  // Set if the features are worked out from each flow's counters, whose columns `numbers` then has.
  const FeatureSet* computed = nullptr;
  // The column of each feature.
  std::vector<size_t> numbers;
  std::vector<size_t> texts;
  std::array<std::optional<size_t>, static_cast<size_t>(Field::kCount)> fields;

  std::optional<size_t> column(Field field) const { return fields[static_cast<size_t>(field)]; }
};

// Fails if the options list a column that the header lacks.
absl::Status CheckNamedColumns(const TextRow& header, const CsvOptions& options);

// Features come sorted by name, so the order of the columns changes nothing. With `expected`, they
// are its features in its order, or the table is refused. Likewise it must give the feature
// set `asked`, unless that is empty.
absl::StatusOr<ColumnPlan> PlanColumns(const TextRow& header, const std::vector<TextRow>& sample,
                                       const CsvOptions& options, const v1::FeatureSchema* expected,
                                       std::string_view asked);

}  // namespace driftgate
