// Flows and verdicts as JSON Lines, written directly. It is kept for speed: through ToJson and
// Dump, `driftgate flows` on a capture would take twice the processor time (docs/performance.md).
#pragma once

#include <cstdint>
#include <string>

#include "lib/flow/record.h"

namespace driftgate {

// Appends the object that ToJson makes of the record's v1::Flow, with its Community ID and without
// features.
void AppendRecordJson(const FlowRecord& record, std::string& text);

// Appends the same with `score`, `alert` and `model_version`, and any `reason`.
void AppendVerdictJson(const FlowRecord& record, double score, bool alert, int64_t model_version,
                       std::string& text, std::string_view reason = {});

}  // namespace driftgate
