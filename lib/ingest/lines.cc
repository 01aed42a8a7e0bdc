#include "lib/ingest/lines.h"

#include <cstring>

#include "lib/base/text.h"
#include "lib/ingest/tables/csv_rows.h"

namespace driftgate {
namespace {

class LineSource final : public FlowSource {
 public:
  LineSource(ByteStream& stream, std::unique_ptr<LineParser> parser)
      : stream_(stream),
        parser_(std::move(parser)),
        // Lines that all end in a bare carriage return are still lines.
        ending_(stream.head().find('\n') == std::string_view::npos ? '\r' : '\n') {}

  const v1::FeatureSchema& schema() const override { return parser_->schema(); }

  absl::Status Read(FlowBatch& batch, size_t limit) override {
    while (batch.size() < limit) {
      const size_t end = unread_.find(ending_);
      if (std::min(end, unread_.size()) > kMaxLogLineBytes) {
        return InvalidArgument("line {} is over the limit of {} bytes", lines_ + 1,
                               kMaxLogLineBytes);
      }
      if (end == std::string_view::npos && Refill()) continue;
      // The last line of a damaged file may be cut anywhere, so it is not used.
      if (end == std::string_view::npos && (unread_.empty() || !stream_.status().ok()))
        return stream_.status();
      const std::string_view line = unread_.substr(0, end);
      unread_.remove_prefix(std::min(line.size() + 1, unread_.size()));
      ++lines_;
      if (const std::string_view content = LineContent(line); !content.empty())
        RETURN_IF_ERROR(parser_->Parse(content, lines_, batch));
    }
    return absl::OkStatus();
  }

 private:
  static constexpr size_t kPieceBytes = 1 << 16;

  bool Refill() {
    std::memmove(buffer_.data(), unread_.data(), unread_.size());
    const size_t size = stream_.Read({buffer_.data() + unread_.size(), kPieceBytes});
    unread_ = {buffer_.data(), unread_.size() + size};
    return size > 0;
  }

  ByteStream& stream_;
  std::unique_ptr<LineParser> parser_;
  char ending_;
  std::string buffer_ = std::string(kMaxLogLineBytes + kPieceBytes + kLinePadding, '\0');
  std::string_view unread_ = std::string_view(buffer_).substr(0, 0);
  int64_t lines_ = 0;
};

}  // namespace

std::string_view LineContent(std::string_view line) {
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  while (line.ends_with('\r')) line.remove_suffix(1);
  return Trim(line).empty() ? std::string_view() : line;
}

std::string_view TakeLine(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return LineContent(line);
}

std::unique_ptr<FlowSource> ReadLines(ByteStream& stream, std::unique_ptr<LineParser> parser) {
  return std::make_unique<LineSource>(stream, std::move(parser));
}

}  // namespace driftgate
