#include "lib/store/seal.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <sstream>

#include "lib/base/state_files.h"
#include "lib/store/clock.h"

namespace driftgate {

std::string Seal::PathFor(const std::string& store_path) {
  return std::filesystem::path(store_path).replace_extension(".seal");
}

absl::StatusOr<int64_t> Seal::Expected(const std::string& store_path) {
  const absl::StatusOr<std::string> text = ReadFile(PathFor(store_path), 1024);
  if (absl::IsNotFound(text.status())) return 0;
  RETURN_IF_ERROR(text.status());
  // A crash can leave a new seal empty, and that one expects nothing.
  int64_t synced = 0;
  int64_t commits = 0;
  std::string boot_id;
  std::istringstream(*text) >> synced >> commits >> boot_id;
  return !boot_id.empty() && boot_id == BootId() ? commits : synced;
}

absl::StatusOr<Seal> Seal::Open(const std::string& store_path, int64_t commits) {
  const std::string path = PathFor(store_path);
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
  Seal seal;
  if (descriptor >= 0) seal.file_.reset(fdopen(descriptor, "w"));
  seal.commits_ = seal.synced_ = commits;
  if (!seal.file_ || !seal.Write() || fsync(descriptor) != 0) return FileError("write", path);
  // As SQLite does with its log, when root works on the store of the daemon's user.
  if (struct stat store{}; geteuid() == 0 && stat(store_path.c_str(), &store) == 0) {
    if (fchown(descriptor, store.st_uid, store.st_gid) != 0) return FileError("hand over", path);
  }
  RETURN_IF_ERROR(SyncFolderOf(path));
  return seal;
}

// The seal is not synced, and a failure is ignored: one that lags only expects less.
void Seal::Note(int64_t commits, bool synced) {
  commits_ = commits;
  if (synced) synced_ = commits;
  Write();
}

// In place and always of one length, so it needs no free space and lies within one disk sector.
bool Seal::Write() const {
  const std::string text = fmt::format("{:020} {:020} {:40}\n", synced_, commits_, BootId());
  return pwrite(fileno(file_.get()), text.data(), text.size(), 0) == std::ssize(text);
}

}  // namespace driftgate
