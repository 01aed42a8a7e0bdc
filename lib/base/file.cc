#include "lib/base/file.h"

#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "lib/base/state_files.h"
#include "lib/base/text.h"

namespace driftgate {

absl::Status FileError(std::string_view action, std::string_view path) {
  const int error = errno;
  return {absl::ErrnoToStatusCode(error), fmt::format("cannot {} {}: {}", action, Printable(path),
                                                      std::generic_category().message(error))};
}

absl::StatusOr<std::string> ReadFile(const std::string& path, size_t limit_bytes) {
  const File file(std::fopen(path.c_str(), "rbe"));
  if (!file) return FileError("open", path);
  std::string bytes;
  std::array<char, 65536> block;
  while (const size_t size = std::fread(block.data(), 1, block.size(), file.get())) {
    bytes.append(block.data(), size);
    if (bytes.size() > limit_bytes) {
      return InvalidArgument("{} is over the limit of {} bytes", Printable(path), limit_bytes);
    }
  }
  if (std::ferror(file.get()) != 0) return FileError("read", path);
  return bytes;
}

absl::StatusOr<std::unique_ptr<DraftFile>> DraftFile::Create(const std::string& path) {
  namespace fs = std::filesystem;
  RETURN_IF_ERROR(RefuseStateFile(path));
  std::unique_ptr<DraftFile> draft(new DraftFile);
  draft->path_ = path;
  // Renaming would replace a link such as /dev/stdout rather than what it leads to.
  std::error_code absent;
  const fs::file_status existing = fs::symlink_status(path, absent);
  if (!fs::exists(existing) || fs::is_regular_file(existing))
    draft->draft_path_ = fmt::format("{}.{}.tmp", path, getpid());
  draft->file_.reset(
      std::fopen((draft->draft_path_.empty() ? path : draft->draft_path_).c_str(), "wbe"));
  if (!draft->file_) return FileError("write", path);
  return draft;
}

DraftFile::~DraftFile() {
  if (!draft_path_.empty()) std::remove(draft_path_.c_str());
}

void DraftFile::Write(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size())
    status_.Update(FileError("write", path_));
}

absl::Status DraftFile::Commit() {
  RETURN_IF_ERROR(status_);
  if (std::fflush(file_.get()) != 0) return FileError("write", path_);
  if (draft_path_.empty()) return absl::OkStatus();
  if (fsync(fileno(file_.get())) != 0 || rename(draft_path_.c_str(), path_.c_str()) != 0)
    return FileError("write", path_);
  draft_path_.clear();
  return SyncFolderOf(path_);
}

absl::Status WriteFileAtomically(const std::string& path, std::string_view bytes) {
  ASSIGN_OR_RETURN(const auto draft, DraftFile::Create(path));
  draft->Write(bytes);
  return draft->Commit();
}

absl::StatusOr<File> LockFile(const std::string& path) {
  File file(std::fopen(path.c_str(), "ae"));
  if (!file) return FileError("open", path);
  const int descriptor = fileno(file.get());
  if (flock(descriptor, LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return FileError("lock", path);
    return FailedPrecondition("in use by process {}",
                              Printable(Trim(ReadFile(path, 64).value_or("?"))));
  }
  // The process id only helps the next caller's message, so a full disk does not stop the lock.
  if (ftruncate(descriptor, 0) == 0) dprintf(descriptor, "%d\n", getpid());
  return file;
}

}  // namespace driftgate
