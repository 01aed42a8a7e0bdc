// Decides from a table's header, and its first rows, what each column is for.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "driftgate/v1/flow.pb.h"
#include "lib/base/status.h"

namespace driftgate {

struct CsvOptions {
  // Found by name if empty.
  std::string label_column;
  // Names the kind of attack. Found by name if empty, or else the label column itself.
  std::string family_column;
  // See ParseLabel.
  std::string benign_label;
  std::vector<std::string> ignore_columns;
  // Columns to take as categories although their first rows are numbers or missing.
  std::vector<std::string> text_columns;
  // Makes a feature of the source port, which is otherwise left out as part of a flow's identity.
  bool keep_source_port = false;
  // "auto", "point" or "comma".
  std::string decimal = "auto";
  // "auto", "dmy" or "mdy".
  std::string date_order = "auto";
  // What a bare number in a time column counts: "auto", "epoch" or "days".
  std::string time_numbers = "auto";
  // For times that name no zone.
  std::string timezone = "UTC";
};

// The parts of a FlowRecord that a column can fill.
enum class Field : uint8_t {
  kSourceId,
  kSrcIp,
  kDestIp,
  kSrcPort,
  kDestPort,
  kProto,
  kStart,
  kEnd,
  kDurationSeconds,
  kDurationMicroseconds,
  kPacketsFwd,
  kPacketsBwd,
  kBytesFwd,
  kBytesBwd,
  kLabel,
  kFamily,
  kCount,
};

using TextRow = std::vector<std::string>;

struct ColumnPlan {
  v1::FeatureSchema schema;
  // The column of each feature.
  std::vector<size_t> numbers;
  std::vector<size_t> texts;
  std::array<std::optional<size_t>, static_cast<size_t>(Field::kCount)> fields;

  std::optional<size_t> column(Field field) const { return fields[static_cast<size_t>(field)]; }
};

// Fails if the options list a column that the header lacks.
absl::Status CheckNamedColumns(const TextRow& header, const CsvOptions& options);

// Features come sorted by name, so the order of the columns changes nothing. With `expected`, they
// are its features in its order, or the table is refused. Likewise it must give the feature
// set `asked`, unless that is empty.
absl::StatusOr<ColumnPlan> PlanColumns(const TextRow& header, const std::vector<TextRow>& sample,
                                       const CsvOptions& options, const v1::FeatureSchema* expected,
                                       std::string_view asked);

}  // namespace driftgate
