#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "driftgate/v1/label.pb.h"
#include "lib/base/status.h"
#include "lib/ingest/tables/columns.h"

namespace driftgate {

inline constexpr size_t kMaxLabelFileRows = 1'000'000;

struct LabelRow {
  int64_t row_number;
  // Why the row is no label, if it is none.
  absl::StatusOr<v1::LabelSubmission> label;
};

// Reads an analyst's answers: `flow_id,label` rows, or any table whose header names `label` and one
// of `flow_id`, `source_id` and `community_id` with `time`. Rows whose label is empty are passed
// over, and rows that disagree about one flow are no labels.
absl::StatusOr<std::vector<LabelRow>> ReadLabelFile(const std::string& path,
                                                    const CsvOptions& options);

}  // namespace driftgate
