#include "lib/ingest/tables/label_file.h"

#include <algorithm>
#include <map>
#include <optional>

#include "lib/base/enum_name.h"
#include "lib/base/text.h"
#include "lib/ingest/tables/cells.h"
#include "lib/ingest/tables/csv_rows.h"
#include "lib/ingest/tables/times.h"

namespace driftgate {
namespace {

struct LabelLayout {
  char separator = ',';
  // The header's row, or the row before the first label.
  int64_t before_data = 0;
  std::optional<size_t> flow_id;
  std::optional<size_t> source_id;
  std::optional<size_t> community_id;
  std::optional<size_t> time;
  std::optional<size_t> label;
};

// Unlike in a data set, an unknown word is a slip here, not the name of an attack.
std::optional<v1::Label> ParseAnswer(std::string_view cell) {
  const std::string word = FoldName(cell);
  if (word == "benign") return v1::LABEL_BENIGN;
  if (word == "attack") return v1::LABEL_ATTACK;
  if (word == "unsure") return v1::LABEL_UNSURE;
  return std::nullopt;
}

std::optional<size_t> FindColumn(Cells cells, std::initializer_list<std::string_view> names) {
  for (size_t i = 0; i < cells.size(); ++i) {
    if (std::ranges::find(names, FoldName(cells[i])) != names.end()) return i;
  }
  return std::nullopt;
}

absl::StatusOr<LabelLayout> FindLayout(const ByteStream& stream) {
  for (const char separator : kSeparators) {
    CsvRows rows = CsvRows::OfHead(WholeLinesOf(stream), separator);
    // Without a header, rows of two cells are labels from the first on, whatever slips they hold.
    std::optional<int64_t> first_pair;
    while (rows.Next()) {
      const Cells cells = rows.cells();
      const LabelLayout named{separator,
                              rows.row_number(),
                              FindColumn(cells, {"flowid"}),
                              FindColumn(cells, {"sourceid"}),
                              FindColumn(cells, {"communityid"}),
                              FindColumn(cells, {"time", "timestamp", "start"}),
                              FindColumn(cells, {"label"})};
      if (named.label && (named.flow_id || named.source_id || named.community_id)) return named;
      if (cells.size() < 2 || cells[1].empty()) continue;
      if (!first_pair) first_pair = rows.row_number();
      if (ParseAnswer(cells[1])) {
        return LabelLayout{
            .separator = separator, .before_data = *first_pair - 1, .flow_id = 0, .label = 1};
      }
    }
  }
  return InvalidArgument(
      "found no labels: write flow_id,label rows with benign, attack or unsure, or a header that "
      "names label and one of flow_id, source_id and community_id");
}

std::string_view CellAt(Cells cells, std::optional<size_t> column) {
  return column && *column < cells.size() ? cells[*column] : std::string_view();
}

absl::StatusOr<v1::LabelSubmission> ParseLabelRow(Cells cells, const LabelLayout& layout,
                                                  TimeParser& times) {
  const std::optional<v1::Label> answer = ParseAnswer(CellAt(cells, layout.label));
  if (!answer) {
    return InvalidArgument("{} is not benign, attack or unsure",
                           Quote(CellAt(cells, layout.label)));
  }
  v1::LabelSubmission label;
  label.set_label(*answer);
  if (const auto flow_id = CellAt(cells, layout.flow_id); !flow_id.empty()) {
    label.set_flow_id(ValidUtf8(flow_id));
  } else if (const auto source_id = CellAt(cells, layout.source_id); !source_id.empty()) {
    label.set_source_id(ValidUtf8(source_id));
  } else if (const auto community_id = CellAt(cells, layout.community_id); !community_id.empty()) {
    label.set_community_id(ValidUtf8(community_id));
    ASSIGN_OR_RETURN(const std::optional<Time> time, times.Parse(CellAt(cells, layout.time), '.'));
    if (!time) return InvalidArgument("a community_id needs a time, such as 2024-05-01T12:00:00Z");
    *label.mutable_time() = ToProto(*time);
  } else {
    return InvalidArgument("it names no flow");
  }
  return label;
}

// Nothing says which of two answers about one flow is the slip, so neither is taken.
void RejectConflicts(std::vector<LabelRow>& rows) {
  std::map<std::string, std::vector<LabelRow*>> by_flow;
  for (LabelRow& row : rows) {
    if (!row.label.ok()) continue;
    v1::LabelSubmission flow = *row.label;
    flow.clear_label();
    by_flow[flow.SerializeAsString()].push_back(&row);
  }
  for (const auto& [flow, answers] : by_flow) {
    const LabelRow& first = *answers.front();
    const auto other = std::ranges::find_if(
        answers, [&](const LabelRow* row) { return row->label->label() != first.label->label(); });
    if (other == answers.end()) continue;
    const absl::Status conflict = InvalidArgument(
        "row {} calls this flow {} and row {} calls it {}; keep one of them", first.row_number,
        EnumName(first.label->label()), (*other)->row_number, EnumName((*other)->label->label()));
    for (LabelRow* row : answers) row->label = conflict;
  }
}

absl::StatusOr<std::vector<LabelRow>> ReadLabelRows(ByteStream& stream, const CsvOptions& options) {
  RETURN_IF_ERROR(RequireText(stream.head()));
  ASSIGN_OR_RETURN(const LabelLayout layout, FindLayout(stream));
  ASSIGN_OR_RETURN(TimeParser times,
                   TimeParser::Create(options.date_order, options.timezone, options.time_numbers));
  std::vector<LabelRow> labels;
  CsvRows rows(stream, layout.separator);
  while (rows.Next()) {
    const std::string answer = FoldName(CellAt(rows.cells(), layout.label));
    const bool left_blank = answer.empty() && rows.cells().size() > 1;
    if (rows.row_number() <= layout.before_data || left_blank || answer == "label") continue;
    if (labels.size() == kMaxLabelFileRows) {
      return InvalidArgument("it is over the limit of {} labels", kMaxLabelFileRows);
    }
    labels.push_back({rows.row_number(), ParseLabelRow(rows.cells(), layout, times)});
  }
  RETURN_IF_ERROR(rows.status());
  if (labels.empty()) return InvalidArgument("no row has a label");
  RejectConflicts(labels);
  return labels;
}

}  // namespace

absl::StatusOr<std::vector<LabelRow>> ReadLabelFile(const std::string& path,
                                                    const CsvOptions& options) {
  ASSIGN_OR_RETURN(const auto stream, ByteStream::Open(path));
  return At(Printable(path), ReadLabelRows(*stream, options));
}

}  // namespace driftgate
