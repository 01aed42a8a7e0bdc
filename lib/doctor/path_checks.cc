#include "lib/doctor/path_checks.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "lib/base/text.h"
#include "lib/detect/wording.h"

namespace driftgate {
namespace {

// Status is asked for often, and a folder may hold years of logs.
constexpr size_t kMostEntriesChecked = 1000;

// 0, or else the errno.
int AccessError(const std::filesystem::path& path, int mode) {
  return faccessat(AT_FDCWD, path.c_str(), mode, AT_EACCESS) == 0 ? 0 : errno;
}

std::string EffectiveUser() {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> buffer{};
  getpwuid_r(geteuid(), &entry, buffer.data(), buffer.size(), &found);
  return found != nullptr ? found->pw_name : std::to_string(geteuid());
}

std::vector<std::string> NamesInFolder(const std::filesystem::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end;
       !error && entry != end && names.size() < kMostEntriesChecked; entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  std::ranges::sort(names);
  return names;
}

// The path itself, or the nearest folder above it that can be seen to exist.
std::filesystem::path NearestExisting(const std::string& path) {
  std::error_code error;
  std::filesystem::path nearest = std::filesystem::absolute(path, error);
  while (nearest.has_relative_path() && AccessError(nearest, F_OK) != 0)
    nearest = nearest.parent_path();
  return nearest;
}

void ReportMissing(std::string_view key, const std::string& path, Problems& problems) {
  std::error_code error;
  const std::filesystem::path nearest = NearestExisting(path);
  const std::filesystem::path rest =
      std::filesystem::absolute(path, error).lexically_relative(nearest);
  const std::string name = rest.empty() ? "" : rest.begin()->native();
  const bool dangles = std::filesystem::is_symlink(nearest / name, error);
  const std::string hint = dangles ? "" : Suggestion(name, NamesInFolder(nearest));
  problems.Add(
      cause::kMissingPath, path,
      fmt::format("{} names {}, which does not exist: {}{}", key, path,
                  dangles ? fmt::format("the link {} leads nowhere", (nearest / name).native())
                          : fmt::format("{} has no {}", nearest.native(), Quote(name)),
                  hint.empty() ? "." : hint),
      fmt::format("Correct {} and restart the daemon, or start the program that makes it. "
                  "The service sees neither /home nor /tmp.",
                  key));
}

void CheckDiskSpace(const std::string& path, Problems& problems) {
  constexpr uint64_t kAmple = 1'000'000'000;
  struct statvfs disk{};
  if (statvfs(NearestExisting(path).c_str(), &disk) != 0 || disk.f_blocks == 0) return;
  const uint64_t left = disk.f_bavail * disk.f_frsize;
  const bool lacks_inodes = disk.f_files > 0 && disk.f_favail < 16;
  if (!lacks_inodes && (left >= kAmple || disk.f_bavail >= disk.f_blocks / 20)) return;
  problems.Add(
      cause::kFullDisk, path,
      fmt::format("The disk of {} has {} left. On a full disk, incidents and answers "
                  "cannot be stored, nor alerts written.",
                  path, lacks_inodes ? "no inodes" : ByteWords(static_cast<int64_t>(left))),
      "Free some space, or lower retention.max_megabytes and history.max_megabytes.");
}

}  // namespace

std::vector<std::string> LogsAt(const std::string& path) {
  std::vector<std::string> paths = {path};
  for (const std::string& name : NamesInFolder(path)) {
    if (name.starts_with("conn.") || name == "eve.json")
      paths.push_back(std::filesystem::path(path) / name);
  }
  return paths;
}

void CheckReadable(std::string_view key, const std::string& path, Problems& problems) {
  if (const int error = AccessError(path, F_OK); error == ENOENT || error == ENOTDIR)
    return ReportMissing(key, path, problems);
  for (const std::string& needed : LogsAt(path)) {
    std::error_code ignored;
    const int error =
        AccessError(needed, std::filesystem::is_directory(needed, ignored) ? R_OK | X_OK : R_OK);
    // A log may be rotated away at any moment.
    if (error == 0 || error == ENOENT) continue;
    const std::string user = EffectiveUser();
    return problems.Add(
        cause::kUnreadablePath, path,
        fmt::format("The user {} cannot read {} ({}): {}.", user, needed, key,
                    std::generic_category().message(error)),
        fmt::format(
            "Let that user read it and enter the folders above it; `namei -l` shows their "
            "modes. For logs that a group may read, `sudo driftgate init` adds the "
            "service to that group. Otherwise use `setfacl -R -m u:{0}:rX,d:u:{0}:rX FOLDER`.",
            user));
  }
}

void CheckWritable(std::string_view key, const std::string& path, bool is_folder,
                   Problems& problems) {
  std::error_code ignored;
  const std::filesystem::path whole = std::filesystem::absolute(path, ignored);
  if (!is_folder && AccessError(whole.parent_path(), F_OK) == ENOENT) {
    return problems.Add(cause::kMissingPath, path,
                        fmt::format("{} names {}, whose folder does not exist.", key, path),
                        fmt::format("Correct {}, or make the folder.", key));
  }
  const std::filesystem::path nearest = NearestExisting(path);
  const int error =
      AccessError(nearest, std::filesystem::is_directory(nearest, ignored) ? W_OK | X_OK : W_OK);
  if (error == 0) return;
  const std::string user = EffectiveUser();
  problems.Add(cause::kUnwritablePath, path,
               fmt::format("The user {} cannot write to {} ({}): {}.", user, nearest.native(), key,
                           std::generic_category().message(error)),
               fmt::format("Give it to that user with `chown {}`, or change {}.", user, key));
}

void CheckDisks(const std::string& state_dir, const std::string& alerts_file, Problems& problems) {
  const auto device = [](const std::string& path) {
    struct stat info{};
    return stat(NearestExisting(path).c_str(), &info) == 0 ? info.st_dev : 0;
  };
  CheckDiskSpace(state_dir, problems);
  if (!alerts_file.empty() && device(alerts_file) != device(state_dir))
    CheckDiskSpace(alerts_file, problems);
}

}  // namespace driftgate
