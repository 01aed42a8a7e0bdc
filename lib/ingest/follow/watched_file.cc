#include "lib/ingest/follow/watched_file.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "lib/base/text.h"
#include "lib/ingest/files/listing.h"

namespace driftgate {
namespace {

constexpr Duration kQuietPeriod = std::chrono::seconds(10);

// How many zeros a file begins with, if they are a hole. One of gigabytes takes no reading.
int64_t HoleIn(int descriptor) {
  const int64_t length = lseek(descriptor, 0, SEEK_END);
  int64_t at = lseek(descriptor, 0, SEEK_DATA);
  if (at < 0) at = errno == ENXIO ? length : 0;
  std::string piece(1 << 12, '\0');
  for (ssize_t size = 0; (size = pread(descriptor, piece.data(), piece.size(), at)) > 0;) {
    const size_t text = std::string_view(piece.data(), size).find_first_not_of('\0');
    at += std::min<int64_t>(size, static_cast<int64_t>(std::min(text, piece.size())));
    if (text != std::string_view::npos) break;
  }
  return std::cmp_less(at, kLeastHoleBytes) ? 0 : at;
}

}  // namespace

FileStamp FileStamp::Of(const struct stat& info) {
  return {info.st_ino, info.st_size, ModifiedNanos(info)};
}

bool WatchedFile::Observe(const struct stat& info, Time now) {
  const FileStamp before = std::exchange(stamp, FileStamp::Of(info));
  if (before == stamp) return false;
  has_news = true;
  changed = now;
  needs_survey = needs_survey || stamp.size < before.size || !BeginsAsSurveyed();
  return true;
}

bool WatchedFile::IsQuiet(Time now) const {
  const Time modified(Duration(stamp.modified_nanos / 1000));
  return std::chrono::abs(now - changed) >= kQuietPeriod || now - modified >= kQuietPeriod;
}

absl::StatusOr<bool> WatchedFile::Open() {
  InputFile& file = survey.file;
  if (file.opened) return true;
  File opened(std::fopen(file.path.c_str(), "rbe"));
  struct stat info{};
  if (!opened && errno == ENOENT) return false;
  if (!opened || fstat(fileno(opened.get()), &info) != 0) return FileError("open", file.path);
  if (info.st_ino != stamp.inode) return false;
  file.offset = HoleIn(fileno(opened.get()));
  file.opened = std::move(opened);
  return true;
}

bool WatchedFile::BeginsAsSurveyed() const {
  const InputFile& file = survey.file;
  if (survey.is_compressed) return false;
  if (survey.fingerprint == 0) return !awaits_fingerprint();
  if (!file.opened) return false;
  std::string start(survey.fingerprint_bytes, '\0');
  return pread(fileno(file.opened.get()), start.data(), start.size(), file.offset) > 0 &&
         StableHash(start) == survey.fingerprint;
}

absl::Status WatchedFile::Resurvey(const InputOptions& options) {
  InputFile file = survey.file;
  if (!is_member) file.offset = HoleIn(fileno(file.opened.get()));
  ASSIGN_OR_RETURN(survey, Survey(file, options, /*may_grow=*/!is_member));
  return absl::OkStatus();
}

}  // namespace driftgate
