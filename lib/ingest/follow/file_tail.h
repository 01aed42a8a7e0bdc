#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "lib/base/text.h"
#include "lib/ingest/lines.h"
#include "lib/ingest/read_context.h"

namespace driftgate {

// How far a log has been read: always to the end of a line.
struct TailPosition {
  int64_t offset = 0;
  int64_t lines = 0;
  // The StableHash of the bytes just before `offset`. While they are there, it is the same log.
  uint64_t mark = StableHash("");
  // See LineParser::State.
  std::string parser_state;
  // For a parser that does not save what it holds: how many flows the later lines have given.
  int64_t flows_given = 0;
};

// Reads the whole lines of one open file from a position on, as they are added and whatever becomes
// of its name. Not thread-safe.
class FileTail {
 public:
  enum class Stop : uint8_t {
    kBatchFull,
    // It has done a bounded amount of work.
    kBusy,
    kNoMoreLines,
    // The file ends before the position, or has other text there.
    kShorter,
    kOtherText,
  };

  // A compressed file, or a part of an archive, is `finished`: it is read as a stream, and its last
  // line needs no newline. `context` must outlive this.
  FileTail(InputFile file, bool finished, FileContent content, TailPosition position,
           ReadContext& context);

  // Adds records until `batch` is full(limit), from lines that begin before the offset `until`.
  // After an error the position is before the line that caused it. `buffer` is scratch space.
  absl::StatusOr<Stop> Read(FlowBatch& batch, size_t limit, int64_t until, std::string& buffer);

  // See LineParser.
  bool HoldsBack() const { return parser_ && parser_->HoldsBack(); }
  void Flush(FlowBatch& batch, size_t limit);

  TailPosition position() const;
  int64_t offset() const { return position_.offset; }

 private:
  // Passes over a part of a stream. Returns whether it has come as far as it can.
  absl::StatusOr<bool> Approach(int64_t offset);
  absl::StatusOr<std::string_view> ReadAt(int64_t offset, size_t size, std::string& buffer);
  absl::Status PrepareParser(std::string& buffer);
  absl::StatusOr<Stop> ReadWindow(size_t size, FlowBatch& batch, size_t limit, int64_t until,
                                  std::string& buffer);
  void SkipLongLine();
  // Counts the flow that the parser may have added at `row`, and removes it if it is a repeat.
  void CountFlow(FlowBatch& batch, size_t row);

  InputFile file_;
  bool finished_;
  FileContent content_;
  TailPosition position_;
  // Where the parser last held nothing back, and how many flows it has added since.
  TailPosition settled_;
  int64_t flows_since_settled_ = 0;
  ReadContext& context_;
  std::unique_ptr<LineParser> parser_;
  // How much of the file the parser was chosen by.
  size_t head_bytes_ = 0;
  bool in_long_line_ = false;
  // Of a finished file: the text in hand, and the offset at which it begins.
  std::unique_ptr<ByteStream> stream_;
  std::string streamed_;
  int64_t streamed_offset_ = 0;
};

}  // namespace driftgate
