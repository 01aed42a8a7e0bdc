// Each block of lines has a parser of its own, which runs ahead of the file's. It leaves to the
// file's parser every line that depends on earlier ones or that calls for a warning, so flows,
// counts and messages are those of one parser that reads the whole file.
#include "lib/ingest/line_blocks.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <optional>
#include <vector>

#include "lib/base/read_ahead.h"

namespace driftgate {
namespace {

struct BlockLine {
  enum class Holds : uint8_t { kNothing, kFlow, kSighting, kUnknown };

  std::string_view content;
  bool is_ended;
  bool is_too_long;
  Holds holds;
};

struct LineBlock {
  // Whole lines, in the first `size` bytes.
  std::string text;
  size_t size = 0;
  bool is_last = false;

  std::vector<BlockLine> lines;
  FlowBatch records;
  // Of `parser`, as the block began. Nothing if it has no parser.
  std::optional<std::string> layout;

  ReadReport unheard;
  std::optional<ReadContext> context;
  std::unique_ptr<LineParser> parser;
};

class LineBlockSource final : public FlowSource {
 public:
  LineBlockSource(ByteStream& stream, std::unique_ptr<LineParser> parser, OpenParser open,
                  const ReadContext& context, Lanes& lanes)
      : stream_(stream),
        ending_(LineEndingOf(stream.head())),
        parser_(std::move(parser)),
        open_(std::move(open)),
        options_(context.options),
        expected_(context.schema),
        blocks_(lanes, kBlocksOfALane * std::min(lanes.count(), kMostLanes),
                {std::bind_front(&LineBlockSource::Cut, this),
                 std::bind_front(&LineBlockSource::ParseAhead, this)}) {}

  const v1::FeatureSchema& schema() const override { return parser_->schema(); }

  absl::Status Read(FlowBatch& batch, size_t limit) override {
    while (!batch.full(limit)) {
      if (block_ != nullptr && next_.line < block_->lines.size()) {
        RETURN_IF_ERROR(Take(block_->lines[next_.line++], batch));
      } else if (block_ == nullptr || !block_->is_last) {
        NextBlock();
      } else {
        parser_->Flush(batch, limit);
        return batch.full(limit) ? absl::OkStatus() : stream_.status();
      }
    }
    return absl::OkStatus();
  }

 private:
  using Holds = BlockLine::Holds;
  static constexpr size_t kBlockBytes = 1 << 16;
  static constexpr int kBlocksOfALane = 6;
  static constexpr int kMostLanes = 4;

  void NextBlock() {
    const std::string layout = parser_->Layout();
    {
      const std::lock_guard lock(mutex_);
      layout_ = layout;
    }
    block_ = &blocks_.Next();
    in_step_ = block_->layout == layout;
    next_ = {};
  }

  absl::Status Take(const BlockLine& line, FlowBatch& batch) {
    if (line.is_too_long) return LineTooLong(lines_ + 1);
    const int64_t number = lines_ + 1;
    lines_ += line.is_ended ? 1 : 0;
    FlowBatch& records = block_->records;
    const FlowRecord* flow = line.holds == Holds::kFlow ? &records.record(next_.flow++) : nullptr;
    Sighting* const sighting =
        line.holds == Holds::kSighting ? &records.sightings()[next_.sighting++] : nullptr;
    if (!in_step_ || line.holds == Holds::kUnknown || !parser_->Admit(flow, batch))
      return line.content.empty() ? absl::OkStatus() : parser_->Parse(line.content, number, batch);
    if (flow != nullptr) batch.Copy(batch.size(), records, next_.flow - 1);
    if (sighting != nullptr) batch.Note(std::move(sighting->what));
    return absl::OkStatus();
  }

  // Reads up to the end of a line, or of a run of NULs, and keeps the rest for the next block.
  bool Cut(LineBlock& block) {
    const std::array ends = {ending_, '\0'};
    size_t size = rest_.size();
    size_t whole = 0;
    block.text.replace(0, size, rest_);
    for (size_t got = 1; got > 0 && (whole == 0 || size < kBlockBytes / 2); size += got) {
      if (size - whole > kMaxLogLineBytes) break;
      block.text.resize(std::max(block.text.size(), size + kBlockBytes + kLinePadding));
      got = stream_.Read({&block.text[size], kBlockBytes});
      const size_t end =
          std::string_view(&block.text[size], got).find_last_of({ends.data(), ends.size()});
      if (end != std::string_view::npos) whole = size + end + 1;
      block.is_last = got == 0;
    }
    const bool too_long = size - whole > kMaxLogLineBytes;
    // The last line of a damaged file may be cut anywhere, so it is not used.
    block.size = too_long || (block.is_last && stream_.status().ok()) ? size : whole;
    rest_.assign(block.text, block.size, size - block.size);
    block.is_last = block.is_last || too_long;
    return !block.is_last;
  }

  void ParseAhead(LineBlock& block) {
    PrepareParser(block);
    block.lines.clear();
    for (std::string_view text(block.text.data(), block.size); !text.empty();) {
      const RawLine raw = FirstLineOf(text, ending_).value_or(RawLine{text, text.size(), true});
      text.remove_prefix(raw.size);
      const bool too_long = raw.text.size() > kMaxLogLineBytes;
      const std::string_view content = too_long ? "" : LineContent(raw.text);
      const bool parses = block.parser != nullptr && !content.empty();
      block.lines.push_back(
          {content, raw.is_ended, too_long, parses ? ParseAlone(content, block) : Holds::kUnknown});
    }
  }

  // The first block is left to the file's parser, which learns the layout from it.
  void PrepareParser(LineBlock& block) {
    std::unique_lock lock(mutex_);
    const std::string layout = layout_;
    if (!std::exchange(has_begun_, true)) return;
    lock.unlock();
    if (!block.context) {
      block.context.emplace(ReadContext{options_, block.unheard, expected_}).runs_ahead = true;
      block.parser = open_(*block.context).value_or(nullptr);
    }
    if (block.parser == nullptr) return;
    if (block.parser->Layout() != layout) block.parser->Resume(layout);
    block.layout = block.parser->Layout();
    block.records.Reset(block.parser->schema());
  }

  static Holds ParseAlone(std::string_view content, LineBlock& block) {
    FlowBatch& records = block.records;
    const size_t flows = records.size();
    const size_t sightings = records.sightings().size();
    block.context->deferred = false;
    if (!block.parser->Parse(content, 0, records).ok() || block.context->deferred) {
      records.Resize(flows);
      records.sightings().resize(sightings);
      return Holds::kUnknown;
    }
    if (records.size() > flows) return Holds::kFlow;
    return records.sightings().size() > sightings ? Holds::kSighting : Holds::kNothing;
  }

  ByteStream& stream_;
  const char ending_;
  const std::unique_ptr<LineParser> parser_;
  const OpenParser open_;
  const InputOptions options_;
  const std::optional<v1::FeatureSchema> expected_;
  // For whoever cuts a block.
  std::string rest_;

  std::mutex mutex_;
  std::string layout_;
  bool has_begun_ = false;

  // For the caller of Read.
  LineBlock* block_ = nullptr;
  bool in_step_ = false;
  struct {
    size_t line, flow, sighting;
  } next_{};
  int64_t lines_ = 0;
  // Last, as it uses the rest.
  ReadAhead<LineBlock> blocks_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<FlowSource>> ReadLog(ByteStream& stream, const OpenParser& open,
                                                    ReadContext& context) {
  ASSIGN_OR_RETURN(std::unique_ptr<LineParser> parser, open(context));
  Lanes* const lanes = context.options.lanes;
  if (lanes == nullptr || stream.may_block() || !parser->can_run_ahead())
    return ReadLines(stream, std::move(parser));
  return std::make_unique<LineBlockSource>(stream, std::move(parser), open, context, *lanes);
}

}  // namespace driftgate
