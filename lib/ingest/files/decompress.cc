#include "lib/ingest/files/decompress.h"

#include <algorithm>
#include <array>
#include <memory>
#include <string>

#include <archive.h>
#include <zlib.h>

namespace driftgate {
namespace {

using std::string_view_literals::operator""sv;

constexpr std::string_view kGzipMagic = "\x1f\x8b";
constexpr size_t kCompressedPieceBytes = 1 << 16;

absl::Status Damaged(const char* cause) {
  return DataLoss("cannot read to the end: {}", cause != nullptr ? cause : "it is cut short");
}

// libarchive reads gzip too, but checks neither its CRC nor its length.
class Gunzip {
 public:
  explicit Gunzip(PullBytes compressed) : compressed_(std::move(compressed)) {
    Require(inflateInit2(&stream_, 16 + MAX_WBITS) == Z_OK, "zlib starts");
  }
  Gunzip(const Gunzip&) = delete;
  Gunzip& operator=(const Gunzip&) = delete;
  ~Gunzip() { inflateEnd(&stream_); }

  absl::StatusOr<size_t> Read(std::span<char> buffer) {
    const auto room = static_cast<uInt>(std::min<size_t>(buffer.size(), UINT32_MAX));
    stream_.next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream_.avail_out = room;
    while (stream_.avail_out == room && status_.ok()) {
      if (stream_.avail_in == 0) {
        ASSIGN_OR_RETURN(stream_.avail_in, compressed_(piece_));
        stream_.next_in = reinterpret_cast<Bytef*>(piece_.data());
        if (stream_.avail_in == 0 && !in_member_) return 0;
      }
      Inflate();
    }
    if (stream_.avail_out == room) return status_;
    return room - stream_.avail_out;
  }

 private:
  void Inflate() {
    if (!in_member_ && *stream_.next_in == 0) {
      ++stream_.next_in;
      --stream_.avail_in;
      return;
    }
    const int result = inflate(&stream_, Z_NO_FLUSH);
    in_member_ = result != Z_STREAM_END;
    if (!in_member_) {
      inflateReset(&stream_);
    } else if (result == Z_BUF_ERROR) {
      status_ = Damaged(nullptr);
    } else if (result != Z_OK) {
      status_ = DataLoss("cannot read to the end: its gzip data is damaged ({})",
                         stream_.msg != nullptr ? stream_.msg : zError(result));
    }
  }

  PullBytes compressed_;
  std::string piece_ = std::string(kCompressedPieceBytes, '\0');
  z_stream stream_{};
  bool in_member_ = true;
  absl::Status status_;
};

class ArchiveFilter {
 public:
  explicit ArchiveFilter(PullBytes compressed) : compressed_(std::move(compressed)) {}

  absl::StatusOr<size_t> Read(std::span<char> buffer) {
    if (!reader_) Start();
    if (ended_) return status_.ok() ? absl::StatusOr<size_t>(0) : status_;
    const la_ssize_t size = archive_read_data(reader_.get(), buffer.data(), buffer.size());
    if (size > 0) return size;
    End(size == 0);
    return Read(buffer);
  }

 private:
  void Start() {
    reader_.reset(archive_read_new());
    archive* reader = reader_.get();
    // Named one by one: some of libarchive's other filters start external programs.
    archive_read_support_filter_bzip2(reader);
    archive_read_support_filter_xz(reader);
    archive_read_support_filter_lz4(reader);
    archive_read_support_filter_zstd(reader);
    archive_read_support_format_raw(reader);
    archive_read_support_format_empty(reader);
    const auto pull = [](archive*, void* self, const void** piece) {
      return static_cast<ArchiveFilter*>(self)->Pull(piece);
    };
    archive_entry* entry = nullptr;
    int result = archive_read_open(reader, this, nullptr, pull, nullptr);
    if (result == ARCHIVE_OK) result = archive_read_next_header(reader, &entry);
    if (result != ARCHIVE_OK) {
      End(result == ARCHIVE_EOF);
    } else if (archive_filter_code(reader, 0) == ARCHIVE_FILTER_NONE) {
      status_ = Damaged("its compression header is damaged");
      ended_ = true;
    }
  }

  la_ssize_t Pull(const void** piece) {
    const absl::StatusOr<size_t> size = compressed_(piece_);
    status_.Update(size.status());
    *piece = piece_.data();
    pulled_ += static_cast<int64_t>(size.value_or(0));
    return size.ok() ? static_cast<la_ssize_t>(*size) : -1;
  }

  // libarchive takes a damaged header of a later bzip2 or lz4 stream for the end of the file.
  void End(bool cleanly) {
    ended_ = true;
    const void* piece = nullptr;
    if (!cleanly) {
      status_.Update(Damaged(archive_error_string(reader_.get())));
    } else if (archive_filter_bytes(reader_.get(), -1) < pulled_ || Pull(&piece) > 0) {
      status_.Update(Damaged("what follows its compressed data is damaged"));
    }
  }

  PullBytes compressed_;
  std::string piece_ = std::string(kCompressedPieceBytes, '\0');
  std::unique_ptr<archive, int (*)(archive*)> reader_{nullptr, archive_read_free};
  int64_t pulled_ = 0;
  bool ended_ = false;
  absl::Status status_;
};

template <typename Decoder>
PullBytes Through(PullBytes compressed) {
  return [decoder = std::make_shared<Decoder>(std::move(compressed))](std::span<char> buffer) {
    return decoder->Read(buffer);
  };
}

}  // namespace

bool IsCompressed(std::string_view magic) {
  // Then bzip2, xz, lz4, legacy lz4, Zstandard, and the skippable frame that pzstd begins with.
  constexpr std::array kMagics = {kGzipMagic,           "BZh"sv,
                                  "\xfd\x37zXZ\0"sv,    "\x04\x22\x4d\x18"sv,
                                  "\x02\x21\x4c\x18"sv, "\x28\xb5\x2f\xfd"sv,
                                  "\x50\x2a\x4d\x18"sv};
  return std::ranges::any_of(kMagics, [&](auto known) { return magic.starts_with(known); });
}

PullBytes Decompress(std::string_view magic, PullBytes compressed) {
  return magic.starts_with(kGzipMagic) ? Through<Gunzip>(std::move(compressed))
                                       : Through<ArchiveFilter>(std::move(compressed));
}

}  // namespace driftgate
