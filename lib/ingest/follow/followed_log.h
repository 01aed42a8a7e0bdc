#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "driftgate/internal/follow.pb.h"
#include "lib/ingest/follow/file_tail.h"
#include "lib/ingest/follow/watched_file.h"
#include "lib/ingest/merge/staged_log.h"

namespace driftgate {

// What the logs of one follower share.
struct FollowContext {
  // Counts a file's fault, or else keeps it for a poll to return. A lasting fault is told once.
  void Report(WatchedFile& file, const absl::Status& fault);

  ReadContext reading;
  Time now;
  bool is_folder = false;
  // Whether a file has turned out to hold another log than it did.
  bool needs_scan = false;
  std::deque<absl::Status> faults;
  std::string buffer;
};

// One log and the place in it. Rotation moves a log's text from file to file: it is renamed, copied
// or compressed. The log goes on in whichever of them has more. Not thread-safe.
class FollowedLog final : public StagedLog {
 public:
  // `context` must outlive this.
  FollowedLog(internal::FollowedLogPlace place, FollowContext& context);

  // Takes what the file's survey shows of the log. A file that was `read_before` has no news.
  void Attach(const std::shared_ptr<WatchedFile>& file, bool read_before = false);
  void Detach(WatchedFile& file);
  const std::vector<std::shared_ptr<WatchedFile>>& files() const { return files_; }

  // Whether it is to be added to the merge now, which the caller must then do.
  bool Wake();
  bool is_awake() const { return awake_; }
  // Closes the files that need not be held.
  void Rest();
  // Whether it has nothing to do until a file changes.
  bool is_settled() const { return !awake_ && !waits_for_quiet_; }

  // Notes that it has no file, so that a restart does not report its loss again.
  void MarkGone();

  // Whether `file` has bytes after the last whole line.
  bool EndsMidLine(const WatchedFile& file) const;
  const FileSurvey& survey() const { return survey_; }
  const internal::FollowedLogPlace& place() const { return place_; }
  // The place after the records that have been taken, as a FollowCheckpoint of this log alone.
  // Such texts, joined, are a FollowCheckpoint of them all.
  const std::string& Checkpoint() const;

 private:
  absl::StatusOr<Supply> Fill(FlowBatch& stage, size_t limit) override;
  void OnStageTaken() override;

  bool OpenFileWithNews();
  void CloseTail();
  // Returns nothing once the file in hand has no more to give.
  std::optional<Supply> ReadTail(FlowBatch& stage, size_t limit);

  FollowContext& context_;
  // Before the present stage.
  internal::FollowedLogPlace place_;
  mutable std::string checkpoint_;
  FileSurvey survey_;
  std::vector<std::shared_ptr<WatchedFile>> files_;
  // After the present stage: `tail_` has it, or else `ahead_`.
  std::shared_ptr<WatchedFile> current_;
  std::unique_ptr<FileTail> tail_;
  TailPosition ahead_;
  // The file that has been read to its end, as it then was.
  std::optional<FileStamp> exhausted_;
  // A restart must let go of held records where the run before it did.
  std::optional<int64_t> flush_at_;
  bool has_read_ = false;
  bool awake_ = false;
  bool waits_for_quiet_ = false;
};

}  // namespace driftgate
