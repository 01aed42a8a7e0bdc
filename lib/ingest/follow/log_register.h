#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lib/ingest/follow/followed_log.h"

namespace driftgate {

// The logs that a follower knows, and which of them a file holds. A log is known by its
// fingerprint, or by its file's inode while it has none. Not thread-safe.
class LogRegister {
 public:
  // `context` must outlive this.
  LogRegister(const internal::FollowCheckpoint& checkpoint, FollowContext& context);

  const std::vector<std::shared_ptr<FollowedLog>>& logs() const { return logs_; }

  // Gives a file to the log that had been read to the end of it, if it is unchanged since. That
  // saves opening every archived file after a restart.
  bool AttachIfUnchanged(const std::shared_ptr<WatchedFile>& file);
  // Gives a file that has just been surveyed to its log, which may be a new one.
  void Attach(const std::shared_ptr<WatchedFile>& file);

  // No rotated file that is of interest was modified before this. Nothing if none is.
  std::optional<int64_t> OldestModified() const;

  // After a scan that found files: forgets the oldest logs whose files have gone. The first time,
  // it also reports those that went before they were finished.
  void Tidy(const std::string& path);

  // The logs' part of a FollowCheckpoint.
  std::string Checkpoint() const;

 private:
  FollowedLog* Find(const WatchedFile& file) const;
  bool IsNewerThanKnown(const WatchedFile& file) const;
  FollowedLog* Add(internal::FollowedLogPlace place);
  void Index(FollowedLog* log);
  void ReportLost(const std::string& path);

  FollowContext& context_;
  std::vector<std::shared_ptr<FollowedLog>> logs_;
  // These may have stale entries until the next Tidy.
  std::multimap<uint64_t, FollowedLog*> by_fingerprint_;
  std::multimap<uint64_t, FollowedLog*> by_inode_;
  // See FollowCheckpoint.
  std::optional<int64_t> new_since_nanos_;
  // Until the first Tidy: whether there was a checkpoint, and whether it was of the first form.
  bool resuming_;
  bool upgrading_;
};

}  // namespace driftgate
