#include "lib/ingest/tables/table.h"

#include <algorithm>
#include <charconv>

#include <absl/strings/ascii.h>

#include "lib/base/text.h"

namespace driftgate {
namespace {

constexpr int kHeaderSearchRows = 50;
constexpr size_t kSampleRows = 1000;

ptrdiff_t CountFilled(Cells cells) {
  return std::ssize(cells) - std::ranges::count_if(cells, &std::string_view::empty);
}

bool HasWidthOf(const TextRow& names, Cells cells) {
  return cells.size() >= names.size() && CountFilled(cells.subspan(names.size())) == 0;
}

// The first cell is not compared: where files were joined it may carry a byte-order mark.
bool RepeatsHeader(const TextRow& names, Cells cells) {
  return HasWidthOf(names, cells) && std::equal(names.begin() + 1, names.end(), cells.begin() + 1,
                                                [](std::string_view a, std::string_view b) {
                                                  return FoldName(a) == FoldName(b);
                                                });
}

// Whether most of the names are among the cells. A data row is soon told by a number.
bool ResemblesHeader(const TextRow& names, Cells cells) {
  const auto is_number = [](std::string_view cell) {
    return !cell.empty() && absl::ascii_isdigit(cell.front()) && LooksNumeric(cell);
  };
  if (std::ranges::any_of(cells, is_number)) return false;
  const auto is_name = [&](std::string_view cell) {
    return !cell.empty() && std::ranges::find(names, cell) != names.end();
  };
  return RepeatsHeader(names, cells) ||
         2 * std::ranges::count_if(cells, is_name) >
             std::ssize(names) - std::ranges::count_if(names, &std::string::empty);
}

class TableSource final : public FlowSource {
 public:
  TableSource(ByteStream& stream, std::unique_ptr<TableReader> reader)
      : rows_(stream, reader->separator()), reader_(std::move(reader)) {}

  const v1::FeatureSchema& schema() const override { return reader_->schema(); }

  absl::Status Read(FlowBatch& batch, size_t limit) override {
    while (!batch.full(limit)) {
      if (!rows_.Next()) {
        reader_->Flush(batch, limit);
        return batch.full(limit) ? absl::OkStatus() : rows_.status();
      }
      RETURN_IF_ERROR(reader_->ParseRow(rows_.cells(), rows_.row_number(), batch));
    }
    return absl::OkStatus();
  }

 private:
  CsvRows rows_;
  std::unique_ptr<TableReader> reader_;
};

}  // namespace

// The header is the fullest row without a number that comes before the data. Titles have fewer
// cells, as has every row under the wrong separator, and a row of units has no more.
absl::StatusOr<TableLayout> FindHeader(std::string_view head, std::string_view separators) {
  TableLayout best;
  ptrdiff_t most_named = 0;
  absl::Status failure;
  for (const char separator : separators) {
    TableLayout table{.separator = separator};
    ptrdiff_t named = 1;
    CsvRows rows = CsvRows::OfHead(head, separator);
    for (int i = 0; i < kHeaderSearchRows && rows.Next(); ++i) {
      const Cells cells = rows.cells();
      if (std::ranges::any_of(cells, LooksNumeric)) {
        if (!table.names.empty() && cells.size() >= table.names.size()) break;
      } else if (CountFilled(cells) > named) {
        named = CountFilled(cells);
        table.header_row = rows.row_number();
        table.names.assign(cells.begin(), cells.end());
        while (table.names.back().empty()) table.names.pop_back();
      }
    }
    failure.Update(rows.status());
    if (!table.names.empty() && named > most_named) {
      best = std::move(table);
      most_named = named;
    }
  }
  if (!best.names.empty()) return best;
  RETURN_IF_ERROR(failure);
  return InvalidArgument(
      "found no header: one of the first {} rows must name the columns, separated by commas, "
      "semicolons, tabs or pipes",
      kHeaderSearchRows);
}

TableLayout WithSample(TableLayout table, std::string_view head) {
  CsvRows rows = CsvRows::OfHead(head, table.separator);
  while (table.sample.size() < kSampleRows && rows.Next()) {
    const Cells cells = rows.cells();
    if (rows.row_number() > table.header_row && HasWidthOf(table.names, cells) &&
        !RepeatsHeader(table.names, cells)) {
      table.sample.emplace_back(cells.begin(), cells.end());
    }
  }
  return table;
}

absl::StatusOr<TableLayout> FindTable(std::string_view head) {
  ASSIGN_OR_RETURN(TableLayout table, FindHeader(head));
  return WithSample(std::move(table), head);
}

absl::StatusOr<char> DecimalMarkOf(const TableLayout& table, const std::vector<size_t>& columns,
                                   const std::vector<size_t>& whole, const CsvOptions& options) {
  if (options.decimal != "auto") return options.decimal == "comma" ? ',' : '.';
  DecimalMarkGuess guess(table.separator);
  for (const TextRow& row : table.sample) {
    for (const size_t column : columns) guess.Observe(row[column], /*is_whole=*/false);
    for (const size_t column : whole) guess.Observe(row[column], /*is_whole=*/true);
  }
  return guess.Result();
}

absl::StatusOr<TimeParser> TimeParserFor(const TableLayout& table, std::optional<size_t> column,
                                         char decimal_mark, const CsvOptions& options) {
  ASSIGN_OR_RETURN(TimeParser times,
                   TimeParser::Create(options.date_order, options.timezone, options.time_numbers));
  // Any one date past the 12th settles the order for those before it, and likewise for numbers.
  for (const TextRow& row : table.sample) {
    if (column) times.Parse(row[*column], decimal_mark).IgnoreError();
  }
  return times;
}

TableReader::TableReader(TableLayout table, std::unique_ptr<RowParser> parser, RowReporter rows)
    : table_(std::move(table)),
      parser_(std::move(parser)),
      rows_(std::move(rows)),
      line_(CsvRows::OfHead("", table_.separator)) {
  table_.sample = {};
}

absl::Status TableReader::ParseRow(Cells cells, int64_t row, FlowBatch& batch) {
  if (row <= table_.header_row || (table_.is_footer != nullptr && table_.is_footer(cells)))
    return absl::OkStatus();
  rows_.MoveTo(row);
  if (ResemblesHeader(table_.names, cells)) {
    if (RepeatsHeader(table_.names, cells)) return absl::OkStatus();
    return rows_.Here(
        InvalidArgument("a second header names other columns, or another order; split the file"));
  }
  if (HasWidthOf(table_.names, cells)) {
    RETURN_IF_ERROR(parser_->Parse(cells, row, data_rows_ + 1, batch));
  } else {
    rows_.Skip("wrong_column_count", [&] {
      return fmt::format("it has {} but the header has {}", Counted(std::ssize(cells), "cell"),
                         table_.names.size());
    });
  }
  ++data_rows_;
  return absl::OkStatus();
}

absl::Status TableReader::Parse(std::string_view line, int64_t number, FlowBatch& batch) {
  line_.Restart(line);
  if (line_.Next()) return ParseRow(line_.cells(), number, batch);
  if (!line_.status().ok()) {
    rows_.MoveTo(number);
    rows_.Skip("wrong_column_count", [] { return "it leaves a quote open, or is too long"; });
  }
  return absl::OkStatus();
}

std::string TableReader::State() const {
  const std::string rest = parser_->State();
  return std::to_string(data_rows_) + (rest.empty() ? "" : " " + rest);
}

void TableReader::Resume(std::string_view state) {
  const char* rest = std::from_chars(state.begin(), state.end(), data_rows_).ptr;
  parser_->Resume(Trim({rest, state.end()}));
}

std::unique_ptr<FlowSource> ReadTable(ByteStream& stream, std::unique_ptr<TableReader> reader) {
  return std::make_unique<TableSource>(stream, std::move(reader));
}

}  // namespace driftgate
