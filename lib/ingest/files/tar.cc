#include "lib/ingest/files/tar.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include <archive.h>
#include <archive_entry.h>

#include "lib/base/text.h"
#include "lib/ingest/files/listing.h"

namespace driftgate {
namespace {

constexpr size_t kTarPieceBytes = 1 << 16;

absl::StatusOr<File> NamelessFile() {
  std::error_code error;
  std::string path = std::filesystem::temp_directory_path(error) / "driftgate-XXXXXX";
  if (error) return FailedPrecondition("cannot unpack it into TMPDIR: {}", error.message());
  File file(fdopen(mkostemp(path.data(), O_CLOEXEC), "w+"));
  if (!file) return FileError("unpack it into", path);
  unlink(path.c_str());
  return file;
}

// Such as the "._conn.log" that macOS adds.
bool IsHiddenMember(const std::filesystem::path& name) {
  return std::ranges::any_of(name, [](const std::filesystem::path& part) {
    return part.native().starts_with('.') && part != "." && part != "..";
  });
}

}  // namespace

bool LooksLikeTar(std::string_view head) {
  // POSIX ends the word with a NUL, and GNU tar with two spaces and a NUL.
  return head.size() >= 512 && head.substr(257).starts_with("ustar") &&
         (head[262] == '\0' || head[264] == '\0');
}

absl::StatusOr<std::vector<InputFile>> TarUnpacker::Unpack(ByteStream& stream,
                                                           const std::string& path) {
  if (!copy_) {
    ASSIGN_OR_RETURN(copy_, NamelessFile());
  }
  const File bytes = stream.AsFile();
  const std::unique_ptr<archive, int (*)(archive*)> tar(archive_read_new(), archive_read_free);
  archive_read_support_format_tar(tar.get());
  std::vector<InputFile> members;
  std::string piece(kTarPieceBytes, '\0');
  archive_entry* entry = nullptr;
  la_ssize_t result = archive_read_open_FILE(tar.get(), bytes.get());
  while (result == ARCHIVE_OK) {
    result = archive_read_next_header(tar.get(), &entry);
    // A name that is not in the locale's encoding is only a warning.
    if (result != ARCHIVE_OK && result != ARCHIVE_WARN) break;
    result = ARCHIVE_OK;
    const char* stored_name = archive_entry_pathname(entry);
    const std::string name = stored_name != nullptr ? stored_name : "?";
    if (archive_entry_filetype(entry) != AE_IFREG || IsHiddenMember(name)) continue;
    if (members.size() == kMaxListedFiles)
      return InvalidArgument("it is over the limit of {} files", kMaxListedFiles);
    const int64_t offset = copied_;
    while ((result = archive_read_data(tar.get(), piece.data(), piece.size())) > 0) {
      if (std::fwrite(piece.data(), result, 1, copy_.get()) != 1)
        return FileError("unpack it into", "TMPDIR");
      copied_ += result;
    }
    members.push_back({path + "/" + name, copy_, offset, copied_ - offset});
  }
  // The checksum of the compression comes after the archive's own end.
  while (stream.Read(piece) > 0) continue;
  RETURN_IF_ERROR(stream.status());
  if (result != ARCHIVE_EOF) {
    const char* cause = archive_error_string(tar.get());
    return DataLoss("cannot read to the end: {}", cause != nullptr ? cause : "it is cut short");
  }
  if (std::fflush(copy_.get()) != 0) return FileError("unpack it into", "TMPDIR");
  std::ranges::stable_sort(members, {}, &InputFile::path);
  return members;
}

}  // namespace driftgate
