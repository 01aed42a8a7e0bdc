#include "lib/labels/label_rule.h"

#include <algorithm>

namespace driftgate {
namespace {

template <typename Value>
absl::Status ParseEach(const google::protobuf::RepeatedPtrField<std::string>& texts,
                       absl::StatusOr<Value> (*parse)(const std::string&),
                       std::vector<Value>& values) {
  for (const std::string& text : texts) {
    ASSIGN_OR_RETURN(const Value value, parse(text));
    values.push_back(value);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<LabelRule> LabelRule::FromProto(const v1::LabelRule& given) {
  if (!IsKnown(given.label())) return InvalidArgument("the label must be benign or attack");
  LabelRule rule{.label = given.label()};
  FlowFilter& filter = rule.filter;
  if (given.has_proto()) {
    if (given.proto() > UINT8_MAX) return InvalidArgument("proto: {} is over 255", given.proto());
    filter.proto = given.proto();
  }
  RETURN_IF_ERROR(filter.ReadTimes(given));
  RETURN_IF_ERROR(ParseEach(given.src(), ParseNetwork, filter.src));
  RETURN_IF_ERROR(ParseEach(given.dest(), ParseNetwork, filter.dest));
  RETURN_IF_ERROR(ParseEach(given.src_ports(), ParsePorts, filter.src_ports));
  RETURN_IF_ERROR(ParseEach(given.dest_ports(), ParsePorts, filter.dest_ports));
  return rule;
}

void ApplyLabelRules(std::span<const LabelRule> rules, FlowBatch& batch) {
  for (size_t row = 0; row < batch.size(); ++row) {
    FlowRecord& flow = batch.record(row);
    const auto rule =
        std::ranges::find_if(rules, [&](const LabelRule& r) { return r.filter.Matches(flow); });
    if (rule != rules.end()) flow.label = rule->label;
  }
}

}  // namespace driftgate
