// Delimited text under a header, however it was saved. What the columns mean is a RowParser's
// business.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "lib/ingest/lines.h"
#include "lib/ingest/read_context.h"
#include "lib/ingest/tables/cells.h"
#include "lib/ingest/tables/column_names.h"
#include "lib/ingest/tables/csv_rows.h"
#include "lib/ingest/tables/times.h"

namespace driftgate {

// What the head of a file shows of its table.
struct TableLayout {
  char separator = ',';
  int64_t header_row = 0;
  // Without empty names at the end.
  TextRow names;
  // The first rows that are as wide as the header.
  std::vector<TextRow> sample;
  // Tells the rows of totals that the table's writer puts below the data, if it does.
  bool (*is_footer)(Cells) = nullptr;
};

// Finds the separator and the header, without a sample.
absl::StatusOr<TableLayout> FindHeader(std::string_view head,
                                       std::string_view separators = kSeparators);
// Adds the sample to a table whose header is known.
TableLayout WithSample(TableLayout table, std::string_view head);
// Does both.
absl::StatusOr<TableLayout> FindTable(std::string_view head);

// The decimal mark that the options name, or else the one that these columns of the sample use.
// The `whole` columns hold ports or counts.
absl::StatusOr<char> DecimalMarkOf(const TableLayout& table, const std::vector<size_t>& columns,
                                   const std::vector<size_t>& whole, const CsvOptions& options);
// A parser that has learnt from the sample how this column writes times.
absl::StatusOr<TimeParser> TimeParserFor(const TableLayout& table, std::optional<size_t> column,
                                         char decimal_mark, const CsvOptions& options);

// Turns the data rows of one table into flows.
class RowParser {
 public:
  virtual ~RowParser() = default;

  virtual const v1::FeatureSchema& schema() const = 0;

  // As LineParser::Parse. There is a cell for each name. `row` is as a spreadsheet numbers it, and
  // `ordinal` counts data rows from 1.
  virtual absl::Status Parse(Cells cells, int64_t row, int64_t ordinal, FlowBatch& batch) = 0;

  // As LineParser's. The state does not include what is held back.
  virtual bool HoldsBack() const { return false; }
  virtual void Flush(FlowBatch& /*batch*/, size_t /*limit*/) {}
  virtual std::string State() const { return {}; }
  virtual void Resume(std::string_view /*state*/) {}
};

// Gives a parser the data rows of a table, from a stream or line by line.
class TableReader final : public LineParser {
 public:
  TableReader(TableLayout table, std::unique_ptr<RowParser> parser, RowReporter rows);

  const v1::FeatureSchema& schema() const override { return parser_->schema(); }
  char separator() const { return table_.separator; }

  absl::Status ParseRow(Cells cells, int64_t row, FlowBatch& batch);

  // Here a quoted cell cannot span lines.
  absl::Status Parse(std::string_view line, int64_t number, FlowBatch& batch) override;
  bool HoldsBack() const override { return parser_->HoldsBack(); }
  void Flush(FlowBatch& batch, size_t limit) override { parser_->Flush(batch, limit); }
  bool saves_what_it_holds() const override { return false; }
  std::string State() const override;
  void Resume(std::string_view state) override;

 private:
  TableLayout table_;
  std::unique_ptr<RowParser> parser_;
  RowReporter rows_;
  CsvRows line_;
  int64_t data_rows_ = 0;
};

// Gives `reader` every row of `stream`, which must outlive the source.
std::unique_ptr<FlowSource> ReadTable(ByteStream& stream, std::unique_ptr<TableReader> reader);

}  // namespace driftgate
