#include "lib/base/state_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <vector>

#include "lib/base/file.h"
#include "lib/base/text.h"

namespace driftgate {

// It goes by names alone. To open and close a database would drop this process's locks on it.
absl::Status RefuseStateFile(const std::string& path) {
  namespace fs = std::filesystem;
  std::vector<std::string> names = {kSealFile, "history.seal", kLockFile};
  for (const std::string store : {kStoreFile, kHistoryFile}) {
    for (const char* suffix : {"", "-wal", "-shm", "-journal"}) names.push_back(store + suffix);
  }
  std::error_code error;
  const fs::path target = fs::weakly_canonical(path, error);
  const auto is_beside = [&](const char* name) {
    return fs::exists(target.parent_path() / name, error);
  };
  if (std::ranges::count(names, target.filename().string()) == 0 ||
      !(is_beside(kSealFile) || (is_beside(kStoreFile) && is_beside(kLockFile))))
    return absl::OkStatus();
  return FailedPrecondition(
      "cannot write {}: it is part of a daemon's state store; choose another path",
      Printable(path));
}

absl::Status SyncFolderOf(const std::string& path) {
  const std::filesystem::path folder = std::filesystem::path(path).parent_path() / ".";
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  // A folder may be writable but not readable, and some file systems cannot sync one.
  if (descriptor < 0) return errno == EACCES ? absl::OkStatus() : FileError("write", path);
  const absl::Status status =
      fsync(descriptor) == 0 || errno == EINVAL ? absl::OkStatus() : FileError("write", path);
  close(descriptor);
  return status;
}

}  // namespace driftgate
