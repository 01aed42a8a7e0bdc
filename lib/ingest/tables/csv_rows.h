// Lines without quotes are split by our own code: `driftgate score --jobs 1` on 200,000 rows of 40
// cells takes 0.19 s of processor time, and 0.51 s with one cell of each quoted, which leaves them
// all to libcsv (best of 7).
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/status.h"
#include "lib/ingest/byte_stream.h"
#include "lib/ingest/tables/byte_marks.h"

struct csv_parser;  // NOLINT(readability-identifier-naming): libcsv's name.

namespace driftgate {

inline constexpr std::string_view kSeparators = ",;\t|";
inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
inline constexpr size_t kMaxLineBytes = 256 << 10;

using Cells = std::span<const std::string_view>;

// Splits text into rows of trimmed cells, passing over a byte-order mark and blank rows. A
// whole line without quotes is split where it lies; libcsv takes the others.
class CsvRows {
 public:
  // Reads all of `stream`, which must outlive this.
  CsvRows(ByteStream& stream, char separator);
  // Reads `head`, which must outlive this.
  static CsvRows OfHead(std::string_view head, char separator);
  ~CsvRows();

  // Forgets all that came before and reads `text`, keeping its memory.
  void Restart(std::string_view text);

  // False at the end or after an error, which status() tells apart.
  bool Next();
  // Valid until the next call of Next.
  Cells cells() const { return cells_; }
  // As a spreadsheet numbers it.
  int64_t row_number() const { return row_number_; }
  const absl::Status& status() const { return status_; }

 private:
  struct RowEnd {
    size_t cell;
    int64_t number;
  };

  CsvRows(ByteStream* stream, std::string_view head, char separator);
  bool SplitPlainLine();
  bool EndPlainLine(size_t at, bool tidy);
  bool TakeParsedRow();
  bool ParseLine();
  void ReadChunk();
  void Finish();
  void DropConsumedRows();
  static void OnCell(void* text, size_t size, void* self);
  static void OnRow(int terminator, void* self);

  ByteStream* stream_;
  std::string_view head_;
  std::unique_ptr<csv_parser> parser_;
  char separator_;
  Delimiters delimiters_;
  // The text in hand, its delimiters, and how much of it has been used.
  std::string buffer_;
  std::string_view chunk_;
  ByteMarks marks_;
  size_t used_ = 0;
  // Whether libcsv holds no part of a row.
  bool between_rows_ = true;
  bool started_ = false;
  bool ended_ = false;
  absl::Status status_;

  // The cells of the rows that libcsv has parsed, end to end.
  std::string text_;
  std::vector<size_t> cell_ends_;
  std::vector<RowEnd> row_ends_;
  int64_t rows_parsed_ = 0;
  int last_terminator_ = 0;
  size_t bytes_since_row_ = 0;

  size_t next_row_ = 0;
  std::vector<std::string_view> cells_;
  int64_t row_number_ = 0;
};

// The stream's head, without a last line that may be cut short.
std::string_view WholeLinesOf(const ByteStream& stream);

// Refuses a file that is not UTF-8 or a like encoding, saying what it seems to be.
absl::Status RequireText(std::string_view head);

}  // namespace driftgate
