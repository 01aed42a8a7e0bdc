#include "lib/ingest/files/listing.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

#include <absl/strings/ascii.h>

#include "lib/base/text.h"

namespace driftgate {
namespace {

constexpr auto kCompressionSuffixes =
    std::to_array<std::string_view>({".gz", ".bz2", ".xz", ".lz4", ".zst"});

std::string UncompressedName(const std::filesystem::path& path) {
  const bool compressed = std::ranges::count(kCompressionSuffixes, path.extension().native()) > 0;
  return compressed ? path.stem() : path.filename();
}

absl::Status ListInto(const std::filesystem::path& folder, const FaultPolicy& on_fault,
                      std::set<std::filesystem::path>& visited, std::vector<std::string>& files) {
  std::error_code error;
  if (!visited.insert(std::filesystem::canonical(folder, error)).second) return absl::OkStatus();
  std::vector<std::filesystem::path> below;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.starts_with('.') || name == "lost+found") continue;
    std::error_code gone;
    if (entry->is_directory(gone)) below.push_back(entry->path());
    if (entry->is_regular_file(gone)) files.push_back(entry->path());
    if (files.size() + visited.size() > kMaxListedFiles)
      return FailedPrecondition("it is over the limit of {} files", kMaxListedFiles);
  }
  if (error && error != std::errc::no_such_file_or_directory) {
    const absl::Status fault =
        FailedPrecondition("cannot list {}: {}", Printable(folder.native()), error.message());
    return visited.size() == 1 ? fault : on_fault(fault);
  }
  std::ranges::sort(below);
  for (const std::filesystem::path& next : below)
    RETURN_IF_ERROR(ListInto(next, on_fault, visited, files));
  return absl::OkStatus();
}

std::vector<std::filesystem::path> EntriesOf(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> entries;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end;
       !error && entry != end && entries.size() < kMaxListedFiles; entry.increment(error)) {
    entries.push_back(entry->path());
  }
  return entries;
}

// Other folders may hold the logs of another sensor under the same names.
bool IsNamedAsArchive(const std::string& name) {
  const bool is_date = name.size() >= 8 && name.starts_with("20") &&
                       name.find_first_not_of("0123456789-_") == std::string::npos;
  return is_date || name.starts_with("old") || name.starts_with("archive") || name == "rotated";
}

}  // namespace

absl::StatusOr<std::vector<std::string>> FilesUnder(const std::string& folder,
                                                    const FaultPolicy& on_fault) {
  std::set<std::filesystem::path> visited;
  std::vector<std::string> files;
  RETURN_IF_ERROR(ListInto(folder, on_fault, visited, files));
  std::ranges::sort(files);
  return files;
}

std::vector<std::string> SiblingNames(const std::string& conn_log) {
  constexpr std::string_view kConn = "conn";
  const std::filesystem::path path(conn_log);
  const std::string name = UncompressedName(path);
  const size_t at = name.rfind(kConn);
  std::vector<std::string> siblings;
  if (at == std::string::npos) return siblings;
  for (const char* kind : {"dns", "ssl", "quic", "http", "open_conn", "conn_long"})
    siblings.push_back(path.parent_path() / std::string(name).replace(at, kConn.size(), kind));
  return siblings;
}

std::vector<std::string> SiblingLogs(const std::string& conn_log) {
  std::vector<std::string> siblings;
  for (const std::string& plain : SiblingNames(conn_log)) {
    std::error_code absent;
    if (std::filesystem::is_regular_file(plain, absent)) siblings.push_back(plain);
    for (const std::string_view suffix : kCompressionSuffixes) {
      const std::string compressed = std::string(plain).append(suffix);
      if (std::filesystem::is_regular_file(compressed, absent)) siblings.push_back(compressed);
    }
  }
  return siblings;
}

std::vector<std::string> RotatedLogs(const std::vector<std::string>& logs, int64_t since_nanos) {
  const auto is_recent = [&](const std::filesystem::path& path) {
    struct stat info{};
    return stat(path.c_str(), &info) == 0 && ModifiedNanos(info) >= since_nanos;
  };
  const auto is_rotated = [&](const std::filesystem::path& path) {
    return std::ranges::any_of(logs, [&](const std::filesystem::path& log) {
      return path.filename().native().starts_with(log.stem().native()) &&
             SeriesOf(path) == SeriesOf(log);
    });
  };
  std::error_code unreadable;
  const auto home = std::filesystem::absolute(logs.front(), unreadable).parent_path();
  std::vector<std::filesystem::path> folders = {home};
  for (const auto& above : {home, home.filename() == "current" ? home.parent_path() : ""}) {
    for (const std::filesystem::path& path : EntriesOf(above)) {
      if (IsNamedAsArchive(path.filename()) && is_recent(path)) folders.push_back(path);
    }
  }
  std::vector<std::string> rotated;
  for (const std::filesystem::path& folder : folders) {
    for (const std::filesystem::path& path : EntriesOf(folder)) {
      if (is_rotated(path) && is_recent(path)) rotated.push_back(path);
    }
  }
  std::ranges::sort(rotated);
  return rotated;
}

std::optional<std::string> RotatingLogOf(const std::string& followed) {
  std::error_code absent;
  if (!std::filesystem::is_directory(followed, absent)) return followed;
  const std::filesystem::path log = std::filesystem::path(followed) / "conn.log";
  return log.parent_path().filename() == "current" ? std::optional(log.native()) : std::nullopt;
}

int64_t AfterRotatedLogs(const std::string& log, Time now) {
  // A file system's clock may be a little behind, and a quiet log keeps its time when it is moved.
  int64_t after = (now - std::chrono::minutes(1)).time_since_epoch().count() * 1000;
  struct stat info{};
  if (stat(log.c_str(), &info) == 0) after = std::min(after, ModifiedNanos(info));
  std::vector<std::string> logs = SiblingNames(log);
  logs.insert(logs.begin(), log);
  for (const std::string& path : RotatedLogs(logs, after)) {
    const auto is_in_use = [&](const std::string& name) {
      std::error_code absent;
      return std::filesystem::equivalent(name, path, absent);
    };
    if (std::ranges::none_of(logs, is_in_use) && stat(path.c_str(), &info) == 0)
      after = std::max(after, ModifiedNanos(info) + 1);
  }
  return after;
}

int64_t ModifiedNanos(const struct stat& info) {
  return info.st_mtim.tv_sec * int64_t{1'000'000'000} + info.st_mtim.tv_nsec;
}

std::string SeriesOf(const std::string& path) {
  std::string name = UncompressedName(path);
  std::erase_if(name, [](char c) { return !absl::ascii_isalpha(c); });
  return name;
}

}  // namespace driftgate
