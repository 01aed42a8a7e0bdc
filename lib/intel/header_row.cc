#include "lib/intel/header_row.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include "lib/base/text.h"
#include "lib/ingest/tables/cells.h"
#include "lib/intel/indicator_value.h"
#include "lib/intel/text_lines.h"

namespace driftgate {
namespace {

constexpr int64_t kLastHeaderLine = 50;
constexpr std::string_view kZeekFields = "#fields\t";

std::string ColumnName(std::string_view cell) {
  std::string name;
  for (const char c : cell) {
    if (absl::ascii_isalnum(c)) name += absl::ascii_tolower(c);
  }
  return name;
}

std::vector<std::string> ColumnNames(std::string_view line, char separator) {
  const std::string text = std::string(line) + '\n';
  CsvRows row = CsvRows::OfHead(text, separator);
  std::vector<std::string> names;
  if (row.Next()) std::ranges::transform(row.cells(), std::back_inserter(names), ColumnName);
  return names;
}

// A row of data may have a cell such as "domain" too. Zeek's own names have dots.
bool HasIndicator(std::string_view line) {
  for (const absl::string_view cell :
       absl::StrSplit(absl::string_view(line.data(), line.size()), absl::ByAnyChar(",;\t|\"#"))) {
    const std::string_view text = Trim({cell.data(), cell.size()});
    if (!text.starts_with("meta.") && IndicatorValue::Parse(text)) return true;
  }
  return false;
}

}  // namespace

std::optional<HeaderRow> HeaderRow::Find(std::string_view text,
                                         const std::function<bool(const HeaderRow&)>& suits) {
  for (int64_t number = 1; number <= kLastHeaderLine && !text.empty(); ++number) {
    std::string_view row = TakeAnyLine(text);
    const bool is_comment = row.starts_with('#');
    const bool is_zeeks = row.starts_with(kZeekFields);
    if (is_comment) row.remove_prefix(is_zeeks ? kZeekFields.size() : 1);
    if (!is_comment && HasIndicator(row)) break;
    HeaderRow header{.has_quotes = !is_zeeks, .line = number, .below = text};
    for (const char tried : kSeparators) {
      std::vector<std::string> cells = ColumnNames(row, tried);
      if (cells.size() <= header.names.size()) continue;
      header.names = std::move(cells);
      header.separator = tried;
    }
    // A comment heads a table only if the next row fits it.
    std::string_view rest = text;
    if (is_comment && !is_zeeks &&
        (header.names.size() < 2 || ColumnNames(TakeAnyLine(rest), header.separator).size() < 2))
      continue;
    if (suits(header)) return header;
  }
  return std::nullopt;
}

std::vector<size_t> HeaderRow::Columns(std::initializer_list<std::string_view> wanted) const {
  std::vector<size_t> columns;
  for (const std::string_view name : wanted) {
    const auto found = std::ranges::find(names, name);
    if (found != names.end()) columns.push_back(found - names.begin());
  }
  return columns;
}

std::optional<size_t> HeaderRow::Column(std::initializer_list<std::string_view> wanted) const {
  const std::vector<size_t> columns = Columns(wanted);
  return columns.empty() ? std::nullopt : std::optional(columns.front());
}

std::string_view HeaderRow::Cell(Cells cells, std::optional<size_t> column) {
  if (!column || *column >= cells.size() || IsMissing(cells[*column])) return {};
  return cells[*column];
}

absl::Status HeaderRow::ForEachRow(const std::function<void(Cells, int64_t)>& take) const {
  std::string text = std::string(below) + '\n';
  if (!has_quotes) std::ranges::replace(text, '"', '\'');
  CsvRows rows = CsvRows::OfHead(text, separator);
  while (rows.Next()) {
    const Cells cells = rows.cells();
    if (!cells[0].starts_with('#') && !cells[0].starts_with("```") &&
        !std::ranges::equal(cells, names, {}, ColumnName))
      take(cells, line + rows.row_number());
  }
  return rows.status();
}

}  // namespace driftgate
