#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "driftgate/v1/label.pb.h"
#include "lib/base/status.h"
#include "lib/ingest/tables/options.h"

namespace driftgate {

inline constexpr size_t kMaxLabelFileRows = 1'000'000;

struct LabelRow {
  int64_t row_number;
  // Why the row is no label, if it is none.
  absl::StatusOr<v1::LabelSubmission> label;
  // The same label by Community ID and time, to try if the daemon does not know the row's id: it
  // may have read the traffic from another monitor than the one that gave the id.
  std::optional<v1::LabelSubmission> fallback;
};

// Reads an analyst's answers: `flow_id,label` rows, or a table whose header names a label column
// and a way to tell the flow. That is driftgate's flow id, the input's own id (Zeek's uid, EVE's
// flow_id), or a time with a Community ID or with addresses, ports and protocol. Rows whose label
// is empty are passed over, and rows that disagree about one flow are no labels.
absl::StatusOr<std::vector<LabelRow>> ReadLabelFile(const std::string& path,
                                                    const CsvOptions& options);

}  // namespace driftgate
