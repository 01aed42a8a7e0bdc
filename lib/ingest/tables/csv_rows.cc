#include "lib/ingest/tables/csv_rows.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <csv.h>

#include "lib/base/text.h"
#include "lib/ingest/formats/json_line.h"
#include "lib/ingest/tables/formulas.h"

namespace driftgate {
namespace {

constexpr size_t kChunkBytes = 1 << 15;

std::string_view TidyCell(std::string_view cell) { return WithoutFormulaGuard(Trim(cell)); }

}  // namespace

CsvRows::CsvRows(ByteStream* stream, std::string_view head, char separator)
    : stream_(stream),
      head_(head),
      parser_(new csv_parser),
      separator_(separator),
      delimiters_(std::string{separator, '"', '\'', ' '}),
      buffer_(kChunkBytes + kMarkPadding, '\0') {
  csv_init(parser_.get(), CSV_REPALL_NL);
  csv_set_delim(parser_.get(), separator);
  csv_set_blk_size(parser_.get(), kChunkBytes);
}

CsvRows::CsvRows(ByteStream& stream, char separator) : CsvRows(&stream, "", separator) {}

CsvRows CsvRows::OfHead(std::string_view head, char separator) {
  return {nullptr, head, separator};
}

CsvRows::~CsvRows() { csv_free(parser_.get()); }

void CsvRows::Restart(std::string_view text) {
  csv_set_opts(parser_.get(), CSV_REPALL_NL);
  csv_fini(parser_.get(), nullptr, nullptr, nullptr);
  head_ = text;
  chunk_ = {};
  used_ = 0;
  between_rows_ = true;
  ended_ = false;
  status_ = absl::OkStatus();
  text_.clear();
  cell_ends_.clear();
  row_ends_.clear();
  next_row_ = 0;
  bytes_since_row_ = 0;
}

bool CsvRows::Next() {
  do {
    while (!TakeParsedRow() && !SplitPlainLine()) {
      if (!ParseLine()) return false;
    }
  } while (std::ranges::all_of(cells_, &std::string_view::empty));
  return true;
}

bool CsvRows::SplitPlainLine() {
  if (!between_rows_ || used_ == chunk_.size()) return false;
  cells_.clear();
  const char* text = chunk_.data();
  const size_t size = chunk_.size();
  const char separator = separator_;
  bool tidy = true;
  size_t begin = used_;
  for (size_t word = used_;; word = word / 8 * 8 + 64) {
    for (uint64_t marks = marks_.From(word); marks != 0; marks &= marks - 1) {
      const size_t at = word + std::countr_zero(marks);
      if (at == size || text[at] == '"') return false;
      if (text[at] == separator) {
        cells_.emplace_back(text + begin, at - begin);
        begin = at + 1;
      } else if (text[at] == '\n' || text[at] == '\r') {
        cells_.emplace_back(text + begin, at - begin);
        return EndPlainLine(at, tidy);
      } else {
        tidy = false;
      }
    }
  }
}

bool CsvRows::EndPlainLine(size_t at, bool tidy) {
  if (chunk_.substr(at).starts_with("\r\n")) ++at;
  if (chunk_[at] != '\n') return false;
  if (!tidy) std::ranges::transform(cells_, cells_.begin(), TidyCell);
  used_ = at + 1;
  row_number_ = ++rows_parsed_;
  return true;
}

bool CsvRows::TakeParsedRow() {
  if (next_row_ == row_ends_.size()) return false;
  cells_.clear();
  const size_t first = next_row_ == 0 ? 0 : row_ends_[next_row_ - 1].cell;
  for (size_t cell = first; cell < row_ends_[next_row_].cell; ++cell) {
    const size_t begin = cell == 0 ? 0 : cell_ends_[cell - 1];
    cells_.emplace_back(text_.data() + begin, cell_ends_[cell] - begin);
  }
  row_number_ = row_ends_[next_row_++].number;
  return true;
}

void CsvRows::DropConsumedRows() {
  const size_t cells = row_ends_.empty() ? 0 : row_ends_.back().cell;
  const size_t bytes = cells == 0 ? 0 : cell_ends_[cells - 1];
  text_.erase(0, bytes);
  cell_ends_.erase(cell_ends_.begin(), cell_ends_.begin() + static_cast<ptrdiff_t>(cells));
  for (size_t& end : cell_ends_) end -= bytes;
  row_ends_.clear();
  next_row_ = 0;
}

// Gives libcsv the rest of a line, or as much of it as is in hand. False if there is no more.
bool CsvRows::ParseLine() {
  if (ended_) return false;
  if (bytes_since_row_ > kMaxLineBytes) {
    status_ = InvalidArgument("row {} is over the limit of {} bytes; is a quote left open?",
                              rows_parsed_ + 1, kMaxLineBytes);
    return false;
  }
  DropConsumedRows();
  if (used_ == chunk_.size()) {
    ReadChunk();
    if (chunk_.empty()) Finish();
    return true;
  }
  std::string_view line = chunk_.substr(used_);
  if (const size_t end = line.find('\n'); end != std::string_view::npos)
    line = line.substr(0, end + 1);
  used_ += line.size();
  bytes_since_row_ += line.size();
  if (last_terminator_ == '\n') last_terminator_ = 0;
  csv_parse(parser_.get(), line.data(), line.size(), OnCell, OnRow, this);
  between_rows_ = last_terminator_ == '\n';
  return true;
}

void CsvRows::ReadChunk() {
  const size_t size = stream_ != nullptr ? stream_->Read({buffer_.data(), kChunkBytes})
                                         : head_.copy(buffer_.data(), kChunkBytes);
  if (stream_ == nullptr) head_.remove_prefix(size);
  chunk_ = {buffer_.data(), size};
  marks_.Mark(chunk_, delimiters_);
  const bool marked = !std::exchange(started_, true) && chunk_.starts_with(kByteOrderMark);
  used_ = marked ? kByteOrderMark.size() : 0;
}

void CsvRows::Finish() {
  ended_ = true;
  if (stream_ != nullptr) status_ = stream_->status();
  // The last row of a damaged file may be cut anywhere, so it is not used.
  if (!status_.ok()) return;
  csv_set_opts(parser_.get(), CSV_STRICT | CSV_STRICT_FINI);
  if (csv_fini(parser_.get(), OnCell, OnRow, this) != 0)
    status_ = InvalidArgument("row {} opens a quote that is never closed", rows_parsed_ + 1);
}

void CsvRows::OnCell(void* text, size_t size, void* self) {
  auto& rows = *static_cast<CsvRows*>(self);
  if (size > 0) rows.text_ += TidyCell({static_cast<const char*>(text), size});
  rows.cell_ends_.push_back(rows.text_.size());
  rows.last_terminator_ = 0;
}

void CsvRows::OnRow(int terminator, void* self) {
  auto& rows = *static_cast<CsvRows*>(self);
  if (std::exchange(rows.last_terminator_, terminator) == '\r' && terminator == '\n') return;
  rows.row_ends_.push_back({rows.cell_ends_.size(), ++rows.rows_parsed_});
  rows.bytes_since_row_ = 0;
}

std::string_view WholeLinesOf(const ByteStream& stream) {
  const std::string_view head = stream.head();
  const bool whole = head.size() < ByteStream::kHeadBytes || IsJsonDocument(head);
  return whole ? head : head.substr(0, head.find_last_of("\r\n"));
}

absl::Status RequireText(std::string_view head) {
  head = head.substr(0, 4096);
  const size_t nul = head.find('\0');
  if (nul == std::string_view::npos) return absl::OkStatus();
  if (head.starts_with("PK\x03\x04")) {
    return InvalidArgument("it is a zip archive or a workbook; unpack it or save it as CSV");
  }
  const auto is_control = [](char byte) {
    return byte != '\0' && absl::ascii_iscntrl(byte) && !absl::ascii_isspace(byte);
  };
  const bool has_mark = head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff");
  if (!has_mark && 50 * std::ranges::count_if(head, is_control) > std::ssize(head))
    return InvalidArgument("it is binary, and no capture, export or archive that driftgate knows");
  // In UTF-16, every other byte of ASCII text is a NUL.
  const bool alternates =
      nul < 2 && head.size() > 4 && head[nul + 1] != '\0' && head[nul + 2] == '\0';
  if (has_mark || alternates) return InvalidArgument("it is UTF-16 text; save it as UTF-8");
  return InvalidArgument("line {} has a NUL byte; take those out with tr -d '\\0'",
                         1 + std::ranges::count(head.substr(0, nul), '\n'));
}

}  // namespace driftgate
