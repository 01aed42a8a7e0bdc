#include "lib/ingest/read_context.h"

#include <algorithm>

#include <absl/strings/ascii.h>

#include "lib/base/text.h"
#include "lib/ingest/tables/cells.h"
#include "lib/ingest/tables/label_words.h"

namespace driftgate {
namespace {

constexpr size_t kWarningsKept = 200;
constexpr size_t kLabelValuesKept = 16;
constexpr size_t kAttackWordsKept = 64;

}  // namespace

bool ReadContext::NeedsCounters() const {
  const std::string& asked = schema ? schema->feature_set() : options.features;
  return asked.empty() ? options.sightings : asked != kTableFeatures;
}

void ReadContext::Warn(std::string warning) {
  std::vector<std::string>& warnings = report.warnings;
  if (warnings.size() < kWarningsKept && std::ranges::find(warnings, warning) == warnings.end())
    warnings.push_back(std::move(warning));
}

absl::Status RowReporter::Here(const absl::Status& status) const {
  return status.ok() ? status : At(fmt::format("{} {}", unit_, number_), status);
}

void RowReporter::AdjustIn(std::string_view reason, std::string_view column) {
  Adjust(reason);
  auto columns = context_.adjusted_columns.find(reason);
  if (columns == context_.adjusted_columns.end())
    columns = context_.adjusted_columns.emplace(reason, ReasonCounts()).first;
  columns->second.Add(column);
}

RowReporter::LabelWord RowReporter::ReadLabelWord(std::string_view text) {
  const v1::Label label = ParseLabel(text, context_.options.csv.benign_label);
  LabelWord word{std::string(text), label, label == v1::LABEL_ATTACK && !SaysAttack(text)};
  if (label_words_.size() < kLabelValuesKept) {
    label_words_.push_back(word);
    auto& seen = context_.report.label_values;
    if (!Defer() && seen.size() < kLabelValuesKept) seen.emplace(text);
  }
  return word;
}

void RowReporter::Label(std::string_view label, std::string_view family, FlowRecord& record) {
  label = label.substr(0, kMaxTextBytes);
  const auto known = std::ranges::find(label_words_, label, &LabelWord::text);
  std::optional<LabelWord> other;
  const LabelWord& word =
      known != label_words_.end() ? *known : other.emplace(ReadLabelWord(label));
  record.label = word.label;
  record.family = (family.empty() || IsMissing(family) ? label : family).substr(0, kMaxTextBytes);
  if (!word.is_guessed_attack || Defer()) return;
  const auto& words = context_.attack_words.counts();
  context_.attack_words.Add(words.size() < kAttackWordsKept || words.contains(label) ? label
                                                                                     : "...");
}

void AssignText(std::string_view cell, std::string& text) {
  cell = cell.substr(0, kMaxTextBytes);
  text = cell;
  if (!std::ranges::all_of(cell, [](char byte) { return absl::ascii_isascii(byte); }))
    text = ValidUtf8(text).substr(0, kMaxTextBytes);
}

}  // namespace driftgate
