#pragma once

#include <string>
#include <vector>

#include "lib/base/status.h"
#include "lib/labels/label_rule.h"

namespace driftgate {

// Reads the ordered [[rule]] tables of a TOML file. docs/inputs.md gives the format.
absl::StatusOr<std::vector<LabelRule>> ReadLabelRules(const std::string& path);

// In any spelling that an input may have. One without a zone is in UTC.
absl::StatusOr<Time> ParseRuleTime(const std::string& text);

}  // namespace driftgate
