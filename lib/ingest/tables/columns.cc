#include "lib/ingest/tables/columns.h"

#include <algorithm>
#include <map>

#include "lib/base/text.h"
#include "lib/flow/feature_sets.h"
#include "lib/flow/schema.h"
#include "lib/ingest/tables/cells.h"

namespace driftgate {
namespace {

template <typename Names>
bool Lists(const Names& names, const std::string& folded) {
  return std::ranges::any_of(names, [&](const auto& name) { return FoldName(name) == folded; });
}

// Columns by folded name, which also sorts them.
using Columns = std::map<std::string, size_t>;

absl::StatusOr<Columns> IndexColumns(const TextRow& header, const std::vector<TextRow>& sample) {
  Columns columns;
  for (size_t i = 0; i < header.size(); ++i) {
    if (header[i].empty()) continue;
    size_t& first = columns.emplace(FoldName(header[i]), i).first->second;
    // A SIEM's own _id or _time may stand beside the event's. The event's id counts, and the
    // SIEM's time, which has its date and zone.
    if (header[first].starts_with('_') != header[i].starts_with('_')) {
      if (header[first].starts_with('_') != (FoldName(header[i]) == "time")) first = i;
      continue;
    }
    if (std::ranges::any_of(sample, [&](const TextRow& row) { return row[i] != row[first]; })) {
      return InvalidArgument("columns {} and {} are both named {} but differ; rename one",
                             first + 1, i + 1, Quote(header[i]));
    }
  }
  return columns;
}

absl::Status FindFields(const Columns& columns, const TextRow& header,
                        const std::vector<TextRow>& sample, const CsvOptions& options,
                        ColumnPlan& plan) {
  TextRow usable(header.size());
  for (const auto& [name, column] : columns) {
    if (!Lists(options.ignore_columns, name)) usable[column] = header[column];
  }
  for (size_t field = 0; field < plan.fields.size(); ++field)
    plan.fields[field] = FindField(static_cast<Field>(field), usable, sample);
  for (const auto& [field, name] : {std::pair(Field::kLabel, options.label_column),
                                    std::pair(Field::kFamily, options.family_column)}) {
    if (name.empty()) continue;
    const auto found = columns.find(FoldName(name));
    if (found == columns.end()) {
      return InvalidArgument("there is no column {}{}", Quote(name), Suggestion(name, header));
    }
    plan.fields[static_cast<size_t>(field)] = found->second;
  }
  return absl::OkStatus();
}

// The table that `driftgate flows --csv` writes for a capture holds a whole feature set, and so any
// smaller one. Returns the `wanted` one if it is there, else the largest.
const FeatureSet* FeatureSetOf(const Columns& columns, std::string_view wanted) {
  const FeatureSet* largest = nullptr;
  for (const FeatureSet& set : FeatureSets()) {
    const v1::FeatureSchema schema = set.Schema();
    const auto present = [&](const std::string& name) { return columns.contains(FoldName(name)); };
    if (!std::ranges::all_of(schema.numbers(), present)) continue;
    if (set.name == wanted) return &set;
    if (largest == nullptr || set.size > largest->size) largest = &set;
  }
  return largest;
}

absl::Status ChooseFeatures(const Columns& columns, const TextRow& header,
                            const std::vector<TextRow>& sample, const CsvOptions& options,
                            const v1::FeatureSchema* expected, ColumnPlan& plan) {
  const v1::FeatureSchema& model =
      expected != nullptr ? *expected : v1::FeatureSchema::default_instance();
  plan.schema.set_feature_set(std::string(kTableFeatures));
  for (const auto& [name, column] : columns) {
    if (column == plan.column(Field::kLabel) || Lists(options.ignore_columns, name)) continue;
    const bool model_number = Lists(model.numbers(), name);
    const bool model_text = Lists(model.texts(), name);
    if (!model_number && !model_text &&
        !(options.keep_source_port && column == plan.column(Field::kSrcPort)) &&
        (column == plan.column(Field::kFamily) || LeaksAnswer(header, sample, column))) {
      continue;
    }
    const auto is_word = [](const std::string& cell) {
      return !LooksNumeric(cell) && !cell.starts_with("0x");
    };
    const bool text =
        model_text ||
        (!model_number && (Lists(options.text_columns, name) || Mostly(sample, column, is_word) ||
                           (IsKnownCategory(name) && !Mostly(sample, column, LooksNumeric))));
    if (text && !model_text && !Lists(options.text_columns, name) &&
        Mostly(sample, column, HasUnit)) {
      const auto has_unit = [&](const TextRow& row) { return HasUnit(row[column]); };
      return InvalidArgument(
          "column {} holds numbers with units, such as {}; remove the units or, if it is a "
          "category, --set csv.text_columns=NAME",
          Quote(header[column]), Quote((*std::ranges::find_if(sample, has_unit))[column]));
    }
    (text ? plan.texts : plan.numbers).push_back(column);
    *(text ? plan.schema.add_texts() : plan.schema.add_numbers()) = ValidUtf8(header[column]);
  }
  return absl::OkStatus();
}

// What the counter features need and the table lacks.
std::vector<std::string> LackedByCounters(const ColumnPlan& plan) {
  std::vector<std::string> lacking;
  const auto need = [&](const char* name, std::initializer_list<Field> any_of) {
    if (std::ranges::none_of(any_of, [&](Field field) { return plan.column(field).has_value(); }))
      lacking.emplace_back(name);
  };
  using enum Field;
  need("src_ip", {kSrcIp});
  need("dest_ip", {kDestIp});
  need("dest_port", {kDestPort});
  need("proto", {kProto});
  need("start", {kStart});
  need("duration", {kEnd, kDurationSeconds, kDurationMilliseconds, kDurationMicroseconds,
                    kDurationNanoseconds});
  need("packets_fwd", {kPacketsFwd});
  need("packets_bwd", {kPacketsBwd});
  need("bytes_fwd", {kBytesFwd, kFrameBytesFwd});
  need("bytes_bwd", {kBytesBwd, kFrameBytesBwd});
  return lacking;
}

void PlanCounters(const FeatureSet& set, ColumnPlan& plan) {
  plan.computed = &set;
  plan.schema = set.Schema();
  using enum Field;
  for (const Field field :
       {kPacketsFwd, kPacketsBwd, plan.column(kBytesFwd) ? kBytesFwd : kFrameBytesFwd,
        plan.column(kBytesBwd) ? kBytesBwd : kFrameBytesBwd}) {
    plan.numbers.push_back(*plan.column(field));
  }
}

std::vector<size_t> Reordered(const std::vector<size_t>& columns, const std::vector<int>& order) {
  std::vector<size_t> reordered;
  reordered.reserve(order.size());
  for (const int position : order) reordered.push_back(columns[position]);
  return reordered;
}

// Puts the features in the model's order. `advice` ends the message if they are not the model's.
absl::Status OrderAs(const v1::FeatureSchema& expected, std::string_view advice, ColumnPlan& plan) {
  const absl::StatusOr<FeatureOrder> order = MatchFeatures(plan.schema, expected);
  if (!order.ok()) {
    const bool has_extra = plan.schema.feature_set() == expected.feature_set() &&
                           std::ssize(plan.numbers) >= expected.numbers_size() &&
                           std::ssize(plan.texts) >= expected.texts_size();
    if (has_extra) {
      advice =
          "; name a column of labels with --label-column, or leave columns out with --set "
          "csv.ignore_columns=A,B";
    }
    return InvalidArgument("{}{}", MessageOf(order.status()), advice);
  }
  if (plan.computed != nullptr) return absl::OkStatus();
  plan.numbers = Reordered(plan.numbers, order->numbers);
  plan.texts = Reordered(plan.texts, order->texts);
  plan.schema = expected;
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckNamedColumns(const TextRow& header, const CsvOptions& options) {
  for (const auto& [setting, names] : {std::pair("csv.ignore_columns", &options.ignore_columns),
                                       std::pair("csv.text_columns", &options.text_columns)}) {
    for (const std::string& name : *names) {
      if (Lists(header, FoldName(name))) continue;
      return InvalidArgument("{} names {}, but there is no such column{}", setting, Quote(name),
                             Suggestion(name, header));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<ColumnPlan> PlanColumns(const TextRow& header, const std::vector<TextRow>& sample,
                                       const CsvOptions& options, const v1::FeatureSchema* expected,
                                       std::string_view asked) {
  ASSIGN_OR_RETURN(const Columns columns, IndexColumns(header, sample));
  if (columns.size() > kMaxFeatures) {
    return InvalidArgument("it has {} columns, over the limit of {}", columns.size(), kMaxFeatures);
  }
  ColumnPlan plan;
  RETURN_IF_ERROR(FindFields(columns, header, sample, options, plan));
  const std::string_view wanted = expected != nullptr ? expected->feature_set() : asked;
  const FeatureSet* wanted_set = FindFeatureSet(wanted).value_or(nullptr);
  std::string advice;
  if (const FeatureSet* set = FeatureSetOf(columns, wanted)) {
    plan.schema = set->Schema();
    for (const auto& name : plan.schema.numbers())
      plan.numbers.push_back(columns.at(FoldName(name)));
  } else if (wanted_set == nullptr || wanted_set->has_packets) {
    RETURN_IF_ERROR(ChooseFeatures(columns, header, sample, options, expected, plan));
  } else if (const std::vector<std::string> lacking = LackedByCounters(plan); lacking.empty()) {
    PlanCounters(*wanted_set, plan);
  } else {
    RETURN_IF_ERROR(ChooseFeatures(columns, header, sample, options, expected, plan));
    advice = fmt::format("; to give {}, the table also needs {}", wanted, QuoteSome(lacking));
  }
  if (!asked.empty() && plan.schema.feature_set() != asked) {
    return InvalidArgument("the table gives {}, not {}{}", DescribeSchema(plan.schema),
                           Quote(asked), advice);
  }
  if (plan.texts.size() > kMaxTextFeatures) {
    return InvalidArgument("it has {} text columns, over the limit of {}", plan.texts.size(),
                           kMaxTextFeatures);
  }
  if (expected != nullptr) RETURN_IF_ERROR(OrderAs(*expected, advice, plan));
  return plan;
}

}  // namespace driftgate
