#include "lib/ingest/tables/label_file.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include <absl/strings/ascii.h>

#include "lib/base/enum_name.h"
#include "lib/base/text.h"
#include "lib/flow/community_id.h"
#include "lib/ingest/tables/label_words.h"
#include "lib/ingest/tables/table.h"

namespace driftgate {
namespace {

constexpr int kLabelHeaderSearchRows = 200;

using Column = std::optional<size_t>;

struct LabelLayout {
  // Without a header, `header_row` is the row before the first label.
  TableLayout table;
  Column label;
  Column flow_id;
  Column source_id;
  Column community_id;
  Column time;
  Column src_ip;
  Column src_port;
  Column dest_ip;
  Column dest_port;
  Column proto;
  Column scope;

  bool NamesFlows() const { return flow_id || source_id || community_id || (src_ip && dest_ip); }
};

LabelLayout LayoutUnder(TableLayout table, Column label) {
  const auto field = [&](Field which) { return FindField(which, table.names, table.sample); };
  return {.table = table,
          .label = label,
          .flow_id = FindColumn(table.names, "flowid suricataeveflowid"),
          // A bare `id` would be the sheet's or the SIEM's own.
          .source_id = FindColumn(table.names, "sourceid uid zeekuid zeeksessionid"),
          .community_id = field(Field::kCommunityId),
          .time = field(Field::kStart),
          .src_ip = field(Field::kSrcIp),
          .src_port = field(Field::kSrcPort),
          .dest_ip = field(Field::kDestIp),
          .dest_port = field(Field::kDestPort),
          .proto = field(Field::kProto),
          .scope = FindColumn(table.names, "scope")};
}

absl::StatusOr<LabelLayout> FindLayout(std::string_view head, const CsvOptions& options) {
  const std::string label_keys = options.label_column.empty()
                                     ? "label verdict answer classification disposition class"
                                     : ColumnKey(options.label_column);
  for (const char separator : kSeparators) {
    CsvRows rows = CsvRows::OfHead(head, separator);
    // Without a header, rows of two cells are labels from the first on, whatever slips they hold.
    std::optional<int64_t> first_pair;
    for (int i = 0; i < kLabelHeaderSearchRows && rows.Next(); ++i) {
      const Cells cells = rows.cells();
      if (cells.size() < 2) continue;
      const TableLayout table{separator, rows.row_number(), TextRow(cells.begin(), cells.end())};
      if (const Column label = FindColumn(table.names, label_keys)) {
        LabelLayout named = LayoutUnder(WithSample(table, head), label);
        if (named.NamesFlows()) return named;
      }
      if (cells[1].empty()) continue;
      if (!first_pair) first_pair = rows.row_number();
      if (!ParseAnswer(cells[1]) || LooksNumeric(cells[1])) continue;
      LabelLayout bare{.table = {separator, *first_pair - 1}, .label = 1, .flow_id = 0};
      // A third cell may be a remark instead.
      if (cells.size() > 2 &&
          ParseScope(cells[2]).value_or(v1::SCOPE_UNSPECIFIED) != v1::SCOPE_UNSPECIFIED)
        bare.scope = 2;
      return bare;
    }
  }
  return InvalidArgument(
      "found no labels: write flow_id,label rows with benign, attack or unsure, or a header that "
      "names label and one of flow_id, source_id, uid and community_id");
}

class LabelRowParser {
 public:
  LabelRowParser(const LabelLayout& layout, TimeParser times)
      : layout_(layout), times_(std::move(times)) {}

  // Nothing for a row that gives no answer, or repeats the header.
  std::optional<LabelRow> Parse(Cells cells, int64_t number) {
    cells_ = cells;
    const std::string_view word = In(layout_.label);
    const TextRow& header = layout_.table.names;
    const bool left_blank = word.empty() && cells.size() > 1;
    if (left_blank || Keyword(word) == (header.empty() ? "label" : Keyword(header[*layout_.label])))
      return std::nullopt;
    // Unlike in a data set, an unknown word is a slip here, not the name of an attack.
    const std::optional<v1::Label> answer = ParseAnswer(word);
    if (!answer)
      return LabelRow{number, InvalidArgument("{} is not benign, attack or unsure", Quote(word))};
    const absl::StatusOr<v1::Scope> scope = ParseScope(In(layout_.scope));
    if (!scope.ok()) return LabelRow{number, scope.status()};
    v1::LabelSubmission label;
    label.set_label(*answer);
    label.set_scope(*scope);
    const std::string_view flow_id = In(layout_.flow_id);
    // driftgate's flow ids are never numbers, and Suricata's always are.
    if (!flow_id.empty() && !ParseNumber(flow_id, '.') && !ParseNumber(flow_id, ',')) {
      label.set_flow_id(ValidUtf8(flow_id));
      return LabelRow{number, label};
    }
    const absl::StatusOr<v1::LabelSubmission> by_time = ByCommunityId(label);
    const std::string source_id = SourceId();
    if (source_id.empty()) return LabelRow{number, by_time};
    label.set_source_id(source_id);
    return LabelRow{number, label, by_time.ok() ? std::optional(*by_time) : std::nullopt};
  }

 private:
  std::string_view In(Column column) const {
    return column && *column < cells_.size() ? cells_[*column] : std::string_view();
  }

  std::string SourceId() const {
    if (!IsMissing(In(layout_.source_id)))
      return ValidUtf8(WithoutZeroFraction(In(layout_.source_id)));
    // Kibana groups the digits of a number. An exponent or a fraction means that some are lost.
    std::string digits(WithoutZeroFraction(In(layout_.flow_id)));
    std::erase(digits, ',');
    return std::ranges::all_of(digits, absl::ascii_isdigit) ? digits : "";
  }

  std::optional<uint16_t> PortIn(Column column) const {
    // A port is whole, so any mark in it groups thousands.
    for (const char decimal_mark : {'.', ','}) {
      const double port = ParseNumber(In(column), decimal_mark).value_or(-1);
      if (port >= 0 && port <= UINT16_MAX && port == std::floor(port)) return port;
    }
    return std::nullopt;
  }

  std::optional<std::string> CommunityIdOfRow() const {
    if (!IsMissing(In(layout_.community_id))) return ValidUtf8(In(layout_.community_id));
    return CommunityId({.src_ip = IpAddress::Parse(In(layout_.src_ip)).value_or(IpAddress()),
                        .dest_ip = IpAddress::Parse(In(layout_.dest_ip)).value_or(IpAddress()),
                        .src_port = PortIn(layout_.src_port),
                        .dest_port = PortIn(layout_.dest_port),
                        .proto = ParseProtocolCell(In(layout_.proto), '.')});
  }

  absl::StatusOr<v1::LabelSubmission> ByCommunityId(v1::LabelSubmission label) {
    const std::optional<std::string> community_id = CommunityIdOfRow();
    if (!community_id && !In(layout_.flow_id).empty()) {
      return InvalidArgument(
          "a spreadsheet has rounded the flow_id to {}; keep that column as text",
          Quote(In(layout_.flow_id)));
    }
    if (!community_id) {
      return InvalidArgument(
          "it names no flow: that takes an id, or both addresses, both ports and the protocol");
    }
    const std::string_view cell = In(layout_.time);
    ASSIGN_OR_RETURN(const std::optional<Time> time,
                     times_.Parse(cell, ParseNumber(cell, '.') ? '.' : ','));
    if (!time) {
      return InvalidArgument("a flow without an id needs a time, such as 2024-05-01T12:00:00Z{}",
                             cell.empty() ? "" : ", not " + Quote(cell));
    }
    label.set_community_id(*community_id);
    *label.mutable_time() = ToProto(*time);
    return label;
  }

  const LabelLayout& layout_;
  TimeParser times_;
  Cells cells_;
};

// Nothing says which of two answers about one flow is the slip, so neither is taken.
void RejectConflicts(std::vector<LabelRow>& rows) {
  std::map<std::string, std::vector<LabelRow*>> by_flow;
  for (LabelRow& row : rows) {
    if (!row.label.ok()) continue;
    v1::LabelSubmission flow = *row.label;
    flow.clear_label();
    flow.clear_scope();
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
  ASSIGN_OR_RETURN(const LabelLayout layout, FindLayout(WholeLinesOf(stream), options));
  ASSIGN_OR_RETURN(TimeParser times, TimeParserFor(layout.table, layout.time, '.', options));
  LabelRowParser parser(layout, std::move(times));
  std::vector<LabelRow> labels;
  CsvRows rows(stream, layout.table.separator);
  while (rows.Next()) {
    if (rows.row_number() <= layout.table.header_row) continue;
    std::optional<LabelRow> label = parser.Parse(rows.cells(), rows.row_number());
    if (!label) continue;
    if (labels.size() == kMaxLabelFileRows) {
      return InvalidArgument("it is over the limit of {} labels", kMaxLabelFileRows);
    }
    labels.push_back(*std::move(label));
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
