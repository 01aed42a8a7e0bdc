#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <memory>
#include <string>

#include "lib/ingest/files/survey.h"

namespace driftgate {

class FollowedLog;

// Changes whenever a file is written to.
struct FileStamp {
  uint64_t inode = 0;
  int64_t size = -1;
  int64_t modified_nanos = 0;

  static FileStamp Of(const struct stat& info);
  bool operator==(const FileStamp&) const = default;
};

// A file that a follower has found. It stays the same one when it is renamed.
struct WatchedFile {
  // Takes note of a new stamp. Returns whether it differs.
  bool Observe(const struct stat& info, Time now);
  // Whether it is of a kind that no lines are added to.
  bool is_finished() const { return survey.is_compressed || is_member; }
  // Whether it has no fingerprint, but more of it may give one. It is surveyed whenever it grows.
  bool awaits_fingerprint() const {
    return survey.fingerprint == 0 && !is_finished() && survey.head_bytes <= kSurveyBytes / 2;
  }
  // Whether its writer seems to have stopped.
  bool IsQuiet(Time now) const;

  // Opens it, unless it is open. False if its name has just passed to another file.
  absl::StatusOr<bool> Open();
  // Whether it still begins as it did, as far as that can be told quickly.
  bool BeginsAsSurveyed() const;
  // Looks at its start again. It must be open.
  absl::Status Resurvey(const InputOptions& options);

  // Its `file` has the latest path, the handle while it is open, and the size of any hole.
  FileSurvey survey;
  FileStamp stamp;
  Time changed;
  // When a scan last found it under a name that is followed.
  Time listed;
  // The log whose text it holds, if it is to be read.
  FollowedLog* log = nullptr;

  bool needs_survey = true;
  // Whether it may have lines that its log has not read.
  bool has_news = true;
  // It has turned out not to continue the log that it was taken for.
  bool diverged = false;
  // It is not followed by its own name, but may be a rotated form of a file that is.
  bool is_rotated = false;
  // It is in a tar archive.
  bool is_member = false;
  // It is in a followed folder, and is compressed or further down.
  bool is_archived = false;
  bool keep_open = false;
  // It has been rotated away, and its writer has had time to finish it.
  bool is_retired = false;
  bool reported_as_no_traffic = false;
  // A lasting fault is told once.
  std::string last_fault;
};

}  // namespace driftgate
