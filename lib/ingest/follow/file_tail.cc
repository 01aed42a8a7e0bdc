#include "lib/ingest/follow/file_tail.h"

#include <unistd.h>

#include <algorithm>

#include "lib/ingest/formats/formats.h"
#include "lib/ingest/formats/json_line.h"
#include "lib/ingest/tables/csv_rows.h"

namespace driftgate {
namespace {

constexpr int64_t kMarkBytes = 1024;
constexpr size_t kWindowBytes = 1 << 16;
constexpr int kWindowsPerRead = 64;

}  // namespace

FileTail::FileTail(InputFile file, bool finished, FileContent content, TailPosition position,
                   ReadContext& context)
    : file_(std::move(file)),
      finished_(finished),
      content_(content),
      position_(std::move(position)),
      context_(context) {}

TailPosition FileTail::position() const {
  if (HoldsBack() && !parser_->saves_what_it_holds()) {
    TailPosition position = settled_;
    position.flows_given = std::max(settled_.flows_given, flows_since_settled_);
    return position;
  }
  TailPosition position = position_;
  if (parser_) position.parser_state = parser_->State();
  return position;
}

void FileTail::Flush(FlowBatch& batch, size_t limit) {
  if (!parser_) return;
  if (parser_->saves_what_it_holds()) return parser_->Flush(batch, limit);
  while (HoldsBack() && !batch.full(limit)) {
    const size_t row = batch.size();
    parser_->Flush(batch, row + 1);
    CountFlow(batch, row);
  }
  if (!HoldsBack()) position_.flows_given = 0;
}

void FileTail::CountFlow(FlowBatch& batch, size_t row) {
  if (batch.size() > row && ++flows_since_settled_ <= position_.flows_given) batch.Resize(row);
}

absl::StatusOr<bool> FileTail::Approach(int64_t offset) {
  if (!stream_) {
    ASSIGN_OR_RETURN(stream_, ByteStream::OpenAny(file_));
  }
  for (int i = 0; i < kWindowsPerRead; ++i) {
    if (streamed_offset_ + std::ssize(streamed_) >= offset) return true;
    streamed_offset_ += std::ssize(streamed_);
    streamed_.resize(kWindowBytes);
    streamed_.resize(stream_->Read(streamed_));
    if (streamed_.empty()) return true;
  }
  return false;
}

absl::StatusOr<std::string_view> FileTail::ReadAt(int64_t offset, size_t size,
                                                  std::string& buffer) {
  if (buffer.size() < size + kLinePadding) buffer.resize(size + kLinePadding);
  if (!finished_) {
    const ssize_t got =
        pread(fileno(file_.opened.get()), buffer.data(), size, file_.offset + offset);
    if (got < 0) return FileError("read", "it");
    return std::string_view(buffer.data(), got);
  }
  const int64_t passed = std::min(offset - streamed_offset_, std::ssize(streamed_));
  streamed_.erase(0, passed);
  streamed_offset_ += passed;
  for (size_t got = 1; got > 0 && streamed_.size() < size;) {
    const size_t filled = streamed_.size();
    streamed_.resize(size);
    got = stream_->Read(std::span(streamed_).subspan(filled));
    streamed_.resize(filled + got);
  }
  return std::string_view(buffer.data(), streamed_.copy(buffer.data(), size));
}

// A young file's few rows may not show its decimal mark or date order, so the parser is chosen anew
// until the file has filled a window.
absl::Status FileTail::PrepareParser(std::string& buffer) {
  if (parser_ && (finished_ || head_bytes_ >= kWindowBytes)) return absl::OkStatus();
  std::string_view head;
  if (finished_) {
    head = WholeLinesOf(*stream_);
  } else {
    ASSIGN_OR_RETURN(head, ReadAt(0, ByteStream::kHeadBytes, buffer));
    if (!IsJsonDocument(head) &&
        (head.size() < ByteStream::kHeadBytes || head.find('\n') != std::string_view::npos))
      head = head.substr(0, head.rfind('\n') + 1);
  }
  if (Trim(head).empty() || (parser_ && head.size() == head_bytes_)) return absl::OkStatus();
  position_ = position();
  parser_.reset();
  const auto open = content_ == FileContent::kOpenConnections ? OpenBesideFlows : OpenLineParser;
  ASSIGN_OR_RETURN(parser_, open(head, file_.name(), context_));
  parser_->Resume(position_.parser_state);
  head_bytes_ = head.size();
  return absl::OkStatus();
}

void FileTail::SkipLongLine() {
  if (std::exchange(in_long_line_, true)) return;
  RowReporter rows(context_, file_.name(), "line");
  rows.MoveTo(position_.lines + 1);
  rows.Skip("line_too_long",
            [] { return fmt::format("it is over the limit of {} bytes", kMaxLogLineBytes); });
}

absl::StatusOr<FileTail::Stop> FileTail::ReadWindow(size_t size, FlowBatch& batch, size_t limit,
                                                    int64_t until, std::string& buffer) {
  // The mark and the new lines come from one read, so a truncation cannot fall between them.
  const size_t behind = std::min(position_.offset, kMarkBytes);
  const int64_t origin = position_.offset - static_cast<int64_t>(behind);
  ASSIGN_OR_RETURN(const std::string_view window, ReadAt(origin, behind + size, buffer));
  const bool reaches_end = window.size() < behind + size;
  const absl::Status damage = finished_ && reaches_end ? stream_->status() : absl::OkStatus();
  if (window.size() < behind) return damage.ok() ? absl::StatusOr<Stop>(Stop::kShorter) : damage;
  if (StableHash(window.substr(0, behind)) != position_.mark) return Stop::kOtherText;
  size_t next = behind;
  absl::Status status;
  while (parser_ && !batch.full(limit) && std::cmp_less(origin + next, until)) {
    const std::string_view rest = window.substr(next);
    std::optional<RawLine> line = parser_->FirstRecordOf(rest, '\n');
    if (!line && finished_ && reaches_end && damage.ok() && !rest.empty())
      line = {rest, rest.size(), true};
    if (!line) break;
    const std::string_view content = LineContent(line->text);
    const size_t row = batch.size();
    if (!std::exchange(in_long_line_, false) && !content.empty())
      status = parser_->Parse(content, position_.lines + 1, batch);
    CountFlow(batch, row);
    if (!status.ok()) break;
    position_.lines += line->is_ended ? 1 : 0;
    next += line->size;
  }
  if (parser_ && status.ok() && next == behind && !reaches_end && position_.offset < until) {
    if (size <= kMaxLogLineBytes)
      return ReadWindow(kMaxLogLineBytes + 1, batch, limit, until, buffer);
    SkipLongLine();
    next = window.size();
  }
  position_.offset = origin + static_cast<int64_t>(next);
  position_.mark =
      StableHash(window.substr(0, next).substr(next - std::min<size_t>(next, kMarkBytes)));
  RETURN_IF_ERROR(status);
  if (next > behind) return Stop::kBusy;
  if (position_.offset < until) RETURN_IF_ERROR(damage);
  return Stop::kNoMoreLines;
}

absl::StatusOr<FileTail::Stop> FileTail::Read(FlowBatch& batch, size_t limit, int64_t until,
                                              std::string& buffer) {
  if (finished_) {
    ASSIGN_OR_RETURN(const bool arrived, Approach(position_.offset - kMarkBytes));
    if (!arrived) return Stop::kBusy;
  }
  for (int i = 0; i < kWindowsPerRead && !batch.full(limit); ++i) {
    RETURN_IF_ERROR(PrepareParser(buffer));
    if (parser_ && !parser_->saves_what_it_holds() && !HoldsBack()) {
      settled_ = position();
      flows_since_settled_ = 0;
    }
    ASSIGN_OR_RETURN(const Stop stop, ReadWindow(kWindowBytes, batch, limit, until, buffer));
    if (stop != Stop::kBusy) return stop;
  }
  return batch.full(limit) ? Stop::kBatchFull : Stop::kBusy;
}

}  // namespace driftgate
