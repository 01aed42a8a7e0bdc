// Flows and verdicts as JSON Lines, written directly: a JSON library takes longer over a line than
// reading and scoring its flow do.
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
