#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "lib/base/file.h"
#include "lib/base/status.h"
#include "lib/ingest/files/decompress.h"

namespace driftgate {

// A file by its path ("-" is standard input), or else a stretch of one that is already open.
struct InputFile {
  std::string path;
  std::shared_ptr<std::FILE> opened;
  int64_t offset = 0;
  int64_t size = INT64_MAX;

  // For messages.
  std::string name() const;
};

// A file that starts with so many zeros has a hole there: its writer kept its offset when the file
// was truncated.
inline constexpr size_t kLeastHoleBytes = 8;

// The bytes of a file, decompressed if they are gzip, bzip2, xz, lz4 or Zstandard, and without a
// hole at their start. Not thread-safe.
class ByteStream {
 public:
  static constexpr size_t kHeadBytes = 1 << 20;

  // Fails for an empty file.
  static absl::StatusOr<std::unique_ptr<ByteStream>> Open(const std::string& path);
  // Fails only if the file cannot be opened.
  static absl::StatusOr<std::unique_ptr<ByteStream>> OpenAny(InputFile file,
                                                             size_t head_bytes = kHeadBytes);

  // The first `head_bytes`, for recognising the format. Read returns them too.
  std::string_view head() const { return head_; }
  // Fails if there is no head, saying why.
  absl::Status RequireContent() const;

  // Returns how much of `buffer` was filled: 0 at the end or after an error, which status() tells
  // apart.
  size_t Read(std::span<char> buffer);
  const absl::Status& status() const { return status_; }

  // How much of the file, as stored, has been consumed. Any thread may ask.
  int64_t stored_bytes_read() const { return stored_bytes_read_; }
  // Whether a read can wait for a writer, as from a pipe.
  bool may_block() const { return may_block_; }
  bool is_compressed() const { return is_compressed_; }

  // A view for libraries that take a FILE. It must not outlive the stream.
  File AsFile();

 private:
  explicit ByteStream(InputFile file);
  absl::StatusOr<size_t> ReadStored(std::span<char> buffer);
  size_t Decode(std::span<char> buffer);
  void FillHead(size_t size);

  InputFile file_;
  PullBytes pull_;
  std::string head_;
  size_t head_read_ = 0;
  bool may_block_ = true;
  bool is_compressed_ = false;
  std::atomic<int64_t> stored_bytes_read_ = 0;
  absl::Status status_;
};

}  // namespace driftgate
