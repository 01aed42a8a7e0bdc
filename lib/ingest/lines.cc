#include "lib/ingest/lines.h"

#include <cstring>

#include "lib/base/text.h"
#include "lib/ingest/tables/csv_rows.h"

namespace driftgate {
namespace {

class LineSource final : public FlowSource {
 public:
  LineSource(ByteStream& stream, std::unique_ptr<LineParser> parser)
      : stream_(stream), parser_(std::move(parser)), ending_(LineEndingOf(stream.head())) {}

  const v1::FeatureSchema& schema() const override { return parser_->schema(); }

  absl::Status Read(FlowBatch& batch, size_t limit) override {
    while (!batch.full(limit)) {
      std::optional<RawLine> line = parser_->FirstRecordOf(unread_, ending_);
      if ((line ? line->text : unread_).size() > kMaxLogLineBytes) return LineTooLong(lines_ + 1);
      if (!line && Refill()) continue;
      // The last line of a damaged file may be cut anywhere, so it is not used.
      if (!line && (unread_.empty() || !stream_.status().ok())) {
        parser_->Flush(batch, limit);
        return batch.full(limit) ? absl::OkStatus() : stream_.status();
      }
      if (!line) line = {unread_, unread_.size(), true};
      unread_.remove_prefix(line->size);
      if (const std::string_view content = LineContent(line->text); !content.empty())
        RETURN_IF_ERROR(parser_->Parse(content, lines_ + 1, batch));
      lines_ += line->is_ended ? 1 : 0;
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

absl::Status LineTooLong(int64_t number) {
  return InvalidArgument("line {} is over the limit of {} bytes", number, kMaxLogLineBytes);
}

std::string_view LineContent(std::string_view line) {
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  while (line.ends_with('\r')) line.remove_suffix(1);
  return Trim(line).empty() ? std::string_view() : line;
}

std::string_view TakeLine(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of('\0'), text.size()));
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return LineContent(line);
}

std::optional<RawLine> FirstLineOf(std::string_view text, char ending) {
  const size_t end = text.find(ending);
  if (const size_t nul = text.substr(0, end).find('\0'); nul != std::string_view::npos) {
    return RawLine{text.substr(0, nul == 0 ? 0 : nul + 1),
                   std::min(text.find_first_not_of('\0', nul), text.size()), false};
  }
  if (end == std::string_view::npos) return std::nullopt;
  return RawLine{text.substr(0, end), end + 1, true};
}

Time TimeOf(const Sighting& sighting) {
  if (const auto* name = std::get_if<NameSighting>(&sighting.what)) return name->time;
  return std::get<SignatureAlert>(sighting.what).flow.start.value_or(Time());
}

std::unique_ptr<FlowSource> ReadLines(ByteStream& stream, std::unique_ptr<LineParser> parser) {
  return std::make_unique<LineSource>(stream, std::move(parser));
}

}  // namespace driftgate
