#include "lib/config/rules_file.h"

#include <absl/strings/numbers.h>

#include "lib/base/text.h"
#include "lib/config/toml_file.h"
#include "lib/ingest/tables/cells.h"

namespace driftgate {
namespace {

// Every flow is tried against each rule in turn.
constexpr size_t kMaxRules = 10'000;

absl::Status AddCondition(const std::string& key, const std::string& value, LabelRule& rule) {
  if (key == "src" || key == "dest") {
    ASSIGN_OR_RETURN(const Network network, ParseNetwork(value));
    (key == "src" ? rule.filter.src : rule.filter.dest).push_back(network);
  } else if (key == "src_ports" || key == "dest_ports") {
    ASSIGN_OR_RETURN(
        (key == "src_ports" ? rule.filter.src_ports : rule.filter.dest_ports).emplace_back(),
        ParsePorts(value));
  } else if (key == "from" || key == "until") {
    std::optional<Time>& bound = key == "from" ? rule.filter.from : rule.filter.until;
    ASSIGN_OR_RETURN(bound, ParseRuleTime(value));
  } else if (key == "proto") {
    rule.filter.proto = ParseProtocol(Trim(value));
    if (!rule.filter.proto)
      return InvalidArgument("{} is not a protocol such as tcp or 6", Quote(value));
  } else if (key == "label") {
    const std::string word = FoldName(value);
    if (word != "benign" && word != "attack")
      return InvalidArgument("{} is not benign or attack", Quote(value));
    rule.label = word == "benign" ? v1::LABEL_BENIGN : v1::LABEL_ATTACK;
  }
  return absl::OkStatus();
}

absl::Status AddKey(const std::string& typed, const toml::node& node, LabelRule& rule) {
  const std::vector<std::string> keys = {"src",   "dest", "src_ports", "dest_ports", "label",
                                         "proto", "from", "until",     "note"};
  const auto key = std::ranges::find(keys, FoldName(typed), FoldName);
  if (key == keys.end())
    return InvalidArgument("unknown key {}{}", Quote(typed), Suggestion(typed, keys));
  ASSIGN_OR_RETURN(const std::vector<std::string> values, At(*key, ValuesOf(node)));
  // An empty list would set no condition, and so match every flow.
  const bool takes_list = key - keys.begin() < 4;
  if (values.empty() || (values.size() > 1 && !takes_list)) {
    return InvalidArgument("{} takes {}", *key, takes_list ? "at least one value" : "one value");
  }
  for (const std::string& value : values)
    RETURN_IF_ERROR(At(*key, AddCondition(*key, value, rule)));
  return absl::OkStatus();
}

absl::StatusOr<LabelRule> ParseRule(const toml::table& table, const std::string& path) {
  LabelRule rule;
  for (const auto& [name, node] : table) {
    RETURN_IF_ERROR(At(PlaceOf(path, name.source()), AddKey(std::string(name.str()), node, rule)));
  }
  const std::string place = PlaceOf(path, table.source());
  if (!IsKnown(rule.label))
    return InvalidArgument(R"({}: the rule needs label = "benign" or "attack")", place);
  if (rule.filter.from && rule.filter.until && *rule.filter.from >= *rule.filter.until) {
    return InvalidArgument("{}: the rule's `until` is not after its `from`", place);
  }
  return rule;
}

}  // namespace

absl::StatusOr<Time> ParseRuleTime(const std::string& text) {
  ASSIGN_OR_RETURN(TimeParser parser, TimeParser::Create("auto", "UTC"));
  if (const auto time = parser.Parse(text, '.').value_or(std::nullopt)) return *time;
  return InvalidArgument("{} is not a time such as 2024-05-01T12:00:00Z", Quote(text));
}

absl::StatusOr<std::vector<LabelRule>> ReadLabelRules(const std::string& path) {
  ASSIGN_OR_RETURN(const toml::table file, ReadToml(path));
  std::vector<LabelRule> rules;
  for (const auto& [name, node] : file) {
    if (FoldName(name.str()) != "rule" || !node.is_array_of_tables() || !rules.empty()) {
      return InvalidArgument("{}: unexpected {}; a rules file holds only [[rule]] tables",
                             PlaceOf(path, name.source()), Quote(name.str()));
    }
    if (node.as_array()->size() > kMaxRules) {
      return InvalidArgument("{} is over the limit of {} rules", Printable(path), kMaxRules);
    }
    for (const toml::node& table : *node.as_array()) {
      ASSIGN_OR_RETURN(rules.emplace_back(), ParseRule(*table.as_table(), path));
    }
  }
  if (rules.empty()) return InvalidArgument("{} has no [[rule]] table", Printable(path));
  return rules;
}

}  // namespace driftgate
