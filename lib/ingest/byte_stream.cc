#include "lib/ingest/byte_stream.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "lib/base/text.h"

namespace driftgate {
namespace {

constexpr int kMaxCompressionLayers = 3;

// Gives `first`, and then what `rest` does.
PullBytes Prepend(std::string first, PullBytes rest) {
  return [first = std::move(first),
          rest = std::move(rest)](std::span<char> buffer) mutable -> absl::StatusOr<size_t> {
    if (first.empty()) return rest(buffer);
    const size_t size = first.copy(buffer.data(), buffer.size());
    first.erase(0, size);
    return size;
  };
}

}  // namespace

std::string InputFile::name() const { return path == "-" ? "standard input" : Printable(path); }

ByteStream::ByteStream(InputFile file)
    : file_(std::move(file)), pull_([this](std::span<char> buffer) { return ReadStored(buffer); }) {
  struct stat facts{};
  may_block_ =
      !file_.opened || fstat(fileno(file_.opened.get()), &facts) != 0 || !S_ISREG(facts.st_mode);
}

absl::StatusOr<std::unique_ptr<ByteStream>> ByteStream::Open(const std::string& path) {
  ASSIGN_OR_RETURN(auto stream, OpenAny({path}));
  RETURN_IF_ERROR(At(Printable(path), stream->RequireContent()));
  return stream;
}

absl::StatusOr<std::unique_ptr<ByteStream>> ByteStream::OpenAny(InputFile file, size_t head_bytes) {
  if (!file.opened && file.path != "-") {
    file.opened = File(std::fopen(file.path.c_str(), "rbe"));
    if (!file.opened) return FileError("open", file.path);
  }
  std::unique_ptr<ByteStream> stream(new ByteStream(std::move(file)));
  std::string& head = stream->head_;
  stream->FillHead(kMagicBytes);
  for (int layer = 0; layer < kMaxCompressionLayers && IsCompressed(head); ++layer) {
    stream->is_compressed_ = true;
    stream->pull_ = Decompress(head, Prepend(head, std::move(stream->pull_)));
    head.clear();
    stream->FillHead(kMagicBytes);
  }
  stream->FillHead(head_bytes);
  if (head.size() >= kLeastHoleBytes && head.find_first_not_of('\0') >= kLeastHoleBytes) {
    while (head.starts_with('\0')) {
      head.erase(0, head.find_first_not_of('\0'));
      stream->FillHead(head_bytes);
    }
  }
  return stream;
}

absl::Status ByteStream::RequireContent() const {
  if (!head_.empty()) return absl::OkStatus();
  return status_.ok() ? InvalidArgument("it is empty") : status_;
}

// In small pieces, so that damage inside the head costs only the piece that holds it.
void ByteStream::FillHead(size_t size) {
  constexpr size_t kPiece = 1 << 14;
  for (size_t got = 1; got > 0 && head_.size() < size;) {
    const size_t filled = head_.size();
    head_.resize(std::min(size, filled + kPiece));
    got = Decode(std::span(head_).subspan(filled));
    head_.resize(filled + got);
  }
}

absl::StatusOr<size_t> ByteStream::ReadStored(std::span<char> buffer) {
  const int descriptor = file_.opened ? fileno(file_.opened.get()) : STDIN_FILENO;
  const int64_t at = stored_bytes_read_;
  const size_t wanted = std::min<size_t>(buffer.size(), file_.size - at);
  const ssize_t size =
      TEMP_FAILURE_RETRY(may_block_ ? read(descriptor, buffer.data(), wanted)
                                    : pread(descriptor, buffer.data(), wanted, file_.offset + at));
  if (size < 0)
    return DataLoss("cannot read to the end: {}", std::generic_category().message(errno));
  stored_bytes_read_ += size;
  return size;
}

size_t ByteStream::Decode(std::span<char> buffer) {
  if (!status_.ok() || buffer.empty()) return 0;
  const absl::StatusOr<size_t> size = pull_(buffer);
  status_ = size.status();
  return size.value_or(0);
}

size_t ByteStream::Read(std::span<char> buffer) {
  if (head_read_ == head_.size()) return Decode(buffer);
  const size_t size = head_.copy(buffer.data(), buffer.size(), head_read_);
  head_read_ += size;
  return size;
}

File ByteStream::AsFile() {
  const auto read = [](void* stream, char* buffer, size_t size) {
    return static_cast<ssize_t>(static_cast<ByteStream*>(stream)->Read({buffer, size}));
  };
  return File(fopencookie(this, "r", {.read = read}));
}

}  // namespace driftgate
