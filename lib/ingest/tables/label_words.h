// The words that data sets and analysts use for benign and attack.
#pragma once

#include <optional>
#include <string_view>

#include "driftgate/v1/answer.pb.h"
#include "lib/base/status.h"

namespace driftgate {

// What an analyst's word means: "False Positive" is benign, "TP" an attack and "unknown" unsure.
// Nothing for any other word, such as a typing slip or the name of an attack.
std::optional<v1::Label> ParseAnswer(std::string_view cell);

// "flow", "activity", "peer" or "name". An empty cell is unspecified.
absl::StatusOr<v1::Scope> ParseScope(std::string_view cell);

// What a cell of a data set's label column means. Unlike in an answer, any other word names an
// attack, and a flow of which nobody is sure has no label. If `benign_label` is not empty, it is
// the only word for benign.
v1::Label ParseLabel(std::string_view cell, std::string_view benign_label);

// Whether a label says "attack" in so many words, as opposed to naming one, or being a slip.
bool SaysAttack(std::string_view cell);

}  // namespace driftgate
