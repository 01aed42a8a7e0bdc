// MISP's events and attributes, and STIX 2's indicators, in whatever bundle or reply they lie.

#include <simdjson.h>

#include "lib/base/text.h"
#include "lib/ingest/tables/cells.h"
#include "lib/intel/indicator_collector.h"
#include "lib/intel/stix_pattern.h"

namespace driftgate {
namespace {

using JsonObject = simdjson::dom::object;

std::string_view TextIn(JsonObject object, std::string_view key) {
  std::string_view text;
  return object[key].get(text) == simdjson::SUCCESS ? text : std::string_view();
}

// MISP writes a flag as true, 1 or "1".
bool FlagIn(JsonObject object, std::string_view key, bool otherwise) {
  simdjson::dom::element flag;
  if (object[key].get(flag) != simdjson::SUCCESS) return otherwise;
  return IsOneOf(simdjson::minify(flag), {"true", "1", "\"1\"", "\"true\""});
}

class JsonIndicators {
 public:
  explicit JsonIndicators(IndicatorCollector& collector)
      : collector_(collector), times_(TimeParser::Create("auto", "UTC").value()) {}

  // simdjson bounds the depth.
  void Walk(simdjson::dom::element element, std::string_view event, bool in_top_list) {
    simdjson::dom::array items;
    JsonObject object;
    std::string_view text;
    if (element.get(items) == simdjson::SUCCESS) {
      for (const simdjson::dom::element item : items) Walk(item, event, in_top_list);
    } else if (element.get(object) == simdjson::SUCCESS) {
      WalkObject(object, event);
    } else if (in_top_list && element.get(text) == simdjson::SUCCESS) {
      collector_.Add(text, {.unit = "item", .number = ++entries_});
    }
  }

 private:
  void WalkObject(JsonObject object, std::string_view event) {
    const std::string_view type = TextIn(object, "type");
    if (type == "indicator") return AddStix(object);
    // STIX's observables have a type and a value too, and accuse nobody.
    if (!type.empty() && !TextIn(object, "value").empty()) {
      if (TextIn(object, "id").find("--") != std::string_view::npos) return collector_.Ignore();
      return AddMisp(object, event);
    }
    if (FlagIn(object, "deleted", false)) return collector_.Ignore();
    if (const std::string_view info = TextIn(object, "info"); !info.empty()) event = info;
    for (const auto [key, value] : object) {
      if (IsOneOf(key, {"response", "event", "attribute", "object", "objects"}))
        Walk(value, event, /*in_top_list=*/false);
    }
  }

  void AddMisp(JsonObject attribute, std::string_view event) {
    collector_.SetFormat("misp");
    const std::string_view comment = TextIn(attribute, "comment");
    const EntryContext context{
        .unit = "attribute", .number = ++entries_, .note = comment.empty() ? event : comment};
    if (!IsNetworkType(TextIn(attribute, "type")) || !FlagIn(attribute, "to_ids", true) ||
        FlagIn(attribute, "deleted", false))
      return collector_.Ignore();
    collector_.Add(TextIn(attribute, "value"), context);
  }

  void AddStix(JsonObject indicator) {
    collector_.SetFormat("stix");
    EntryContext context{
        .unit = "indicator", .number = ++entries_, .note = TextIn(indicator, "name")};
    const std::string_view language = TextIn(indicator, "pattern_type");
    if (FlagIn(indicator, "revoked", false) || (!language.empty() && language != "stix") ||
        IsBenign(indicator))
      return collector_.Ignore();
    if (const std::string_view until = TextIn(indicator, "valid_until"); !until.empty()) {
      const std::optional<Time> time = times_.Parse(until, '.').value_or(std::nullopt);
      if (!time) return collector_.Reject(until, "is no time", context);
      context.expire_seconds = std::max<int64_t>(ToProto(*time).seconds(), 1);
    }
    const std::string_view pattern = TextIn(indicator, "pattern");
    const absl::StatusOr<std::vector<std::string>> values = ValuesOfStixPattern(pattern);
    if (!values.ok()) return collector_.Reject(pattern, MessageOf(values.status()), context);
    if (values->empty()) collector_.Ignore();
    for (const std::string& value : *values) collector_.Add(value, context);
  }

  // STIX 2.0 has the types among the labels.
  static bool IsBenign(JsonObject indicator) {
    for (const char* const key : {"indicator_types", "labels"}) {
      simdjson::dom::array types;
      if (indicator[key].get(types) != simdjson::SUCCESS) continue;
      for (const simdjson::dom::element type : types) {
        if (std::string_view text; type.get(text) == simdjson::SUCCESS && text == "benign")
          return true;
      }
    }
    return false;
  }

  IndicatorCollector& collector_;
  TimeParser times_;
  int64_t entries_ = 0;
};

}  // namespace

absl::Status CollectFromJson(std::string_view text, IndicatorCollector& collector) {
  simdjson::dom::parser parser;
  simdjson::dom::element root;
  if (const auto error = parser.parse(text.data(), text.size()).get(root)) {
    return InvalidArgument("it is not one whole JSON document, and may be cut short: {}",
                           simdjson::error_message(error));
  }
  collector.SetFormat("text");
  JsonIndicators(collector).Walk(root, "", /*in_top_list=*/true);
  return absl::OkStatus();
}

}  // namespace driftgate
