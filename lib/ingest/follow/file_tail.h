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

// How far a file has been read: always to the end of a line.
struct TailPosition {
  int64_t offset = 0;
  int64_t lines = 0;
  // The StableHash of the bytes just before `offset`. While they are there, it is the same file.
  uint64_t mark = StableHash("");
  // See LineParser::State.
  std::string parser_state;
};

// Reads the whole lines that are added to one open file, whatever becomes of its name. Not
// thread-safe.
class FileTail {
 public:
  // `context` must outlive this.
  FileTail(File file, std::string name, TailPosition position, ReadContext& context);

  // Adds flows until `batch` holds `limit`, and does a bounded amount of work. Returns whether it
  // stopped for want of lines. After an error the position is before the line that caused it.
  // `buffer` is scratch space.
  absl::StatusOr<bool> Read(FlowBatch& batch, size_t limit, std::string& buffer);

  // Whether the file still holds what was read from it.
  bool IsIntact(std::string& buffer) const;

  TailPosition position() const;
  int descriptor() const { return fileno(file_.get()); }

 private:
  absl::StatusOr<std::string_view> ReadAt(int64_t offset, size_t size, std::string& buffer) const;
  absl::Status PrepareParser(std::string& buffer);
  // Returns whether it got any further.
  absl::StatusOr<bool> ReadWindow(size_t size, FlowBatch& batch, size_t limit, std::string& buffer);
  void StartOver();

  File file_;
  std::string name_;
  TailPosition position_;
  ReadContext& context_;
  std::unique_ptr<LineParser> parser_;
  // How much of the file the parser was chosen by.
  size_t head_bytes_ = 0;
  bool in_long_line_ = false;
};

}  // namespace driftgate
