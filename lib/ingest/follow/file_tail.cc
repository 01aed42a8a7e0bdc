#include "lib/ingest/follow/file_tail.h"

#include <unistd.h>

#include <algorithm>

#include "lib/ingest/formats/formats.h"

namespace driftgate {
namespace {

constexpr size_t kMarkBytes = 1024;
constexpr size_t kWindowBytes = 1 << 16;
constexpr int kWindowsPerRead = 64;

}  // namespace

FileTail::FileTail(File file, std::string name, TailPosition position, ReadContext& context)
    : file_(std::move(file)),
      name_(std::move(name)),
      position_(std::move(position)),
      context_(context) {}

TailPosition FileTail::position() const {
  TailPosition position = position_;
  if (parser_) position.parser_state = parser_->State();
  return position;
}

absl::StatusOr<std::string_view> FileTail::ReadAt(int64_t offset, size_t size,
                                                  std::string& buffer) const {
  if (buffer.size() < size + kLinePadding) buffer.resize(size + kLinePadding);
  const ssize_t got = pread(descriptor(), buffer.data(), size, offset);
  if (got < 0) return FileError("read", "it");
  return std::string_view(buffer.data(), got);
}

bool FileTail::IsIntact(std::string& buffer) const {
  const int64_t behind = std::min<int64_t>(position_.offset, kMarkBytes);
  const absl::StatusOr<std::string_view> mark = ReadAt(position_.offset - behind, behind, buffer);
  return behind > 0 && mark.ok() && StableHash(*mark) == position_.mark;
}

// A young file's few rows may not show its decimal mark or date order, so the parser is chosen anew
// until the file has filled a window.
absl::Status FileTail::PrepareParser(std::string& buffer) {
  if (parser_ && head_bytes_ >= kWindowBytes) return absl::OkStatus();
  ASSIGN_OR_RETURN(std::string_view head, ReadAt(0, ByteStream::kHeadBytes, buffer));
  if (head.size() < ByteStream::kHeadBytes || head.find('\n') != std::string_view::npos)
    head = head.substr(0, head.rfind('\n') + 1);
  if (Trim(head).empty() || (parser_ && head.size() == head_bytes_)) return absl::OkStatus();
  position_ = position();
  parser_.reset();
  ASSIGN_OR_RETURN(parser_, OpenLineParser(head, name_, context_));
  parser_->Resume(position_.parser_state);
  head_bytes_ = head.size();
  return absl::OkStatus();
}

void FileTail::StartOver() {
  if (context_.report.adjusted.Add("file_truncated"))
    context_.Warn(name_ + ": it was truncated or rewritten, and is read again from its start");
  position_ = {};
  parser_.reset();
  in_long_line_ = false;
}

absl::StatusOr<bool> FileTail::ReadWindow(size_t size, FlowBatch& batch, size_t limit,
                                          std::string& buffer) {
  // The mark and the new lines come from one read, so a truncation cannot fall between them.
  const size_t behind = std::min<size_t>(position_.offset, kMarkBytes);
  const int64_t origin = position_.offset - static_cast<int64_t>(behind);
  ASSIGN_OR_RETURN(const std::string_view window, ReadAt(origin, behind + size, buffer));
  if (window.size() < behind || StableHash(window.substr(0, behind)) != position_.mark) {
    StartOver();
    return true;
  }
  if (!parser_) return false;
  size_t next = behind;
  absl::Status status;
  while (batch.size() < limit) {
    const size_t end = window.find('\n', next);
    if (end == std::string_view::npos) break;
    const std::string_view line = LineContent(window.substr(next, end - next));
    if (!std::exchange(in_long_line_, false) && !line.empty())
      status = parser_->Parse(line, position_.lines + 1, batch);
    if (!status.ok()) break;
    ++position_.lines;
    next = end + 1;
  }
  if (status.ok() && next == behind && window.size() == behind + size) {
    if (size <= kMaxLogLineBytes) return ReadWindow(kMaxLogLineBytes + 1, batch, limit, buffer);
    if (!std::exchange(in_long_line_, true)) {
      RowReporter rows(context_, name_, "line");
      rows.MoveTo(position_.lines + 1);
      rows.Skip("line_too_long",
                [] { return fmt::format("it is over the limit of {} bytes", kMaxLogLineBytes); });
    }
    next = window.size();
  }
  position_.offset = origin + static_cast<int64_t>(next);
  position_.mark = StableHash(window.substr(0, next).substr(next - std::min(next, kMarkBytes)));
  RETURN_IF_ERROR(status);
  return next > behind;
}

absl::StatusOr<bool> FileTail::Read(FlowBatch& batch, size_t limit, std::string& buffer) {
  for (int i = 0; i < kWindowsPerRead && batch.size() < limit; ++i) {
    RETURN_IF_ERROR(PrepareParser(buffer));
    ASSIGN_OR_RETURN(const bool advanced, ReadWindow(kWindowBytes, batch, limit, buffer));
    if (!advanced) return true;
  }
  return false;
}

}  // namespace driftgate
