#include "lib/ingest/follow/follow.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <sstream>
#include <thread>
#include <vector>

#include "lib/ingest/folder.h"
#include "lib/ingest/follow/file_tail.h"

namespace driftgate {
namespace {

constexpr std::string_view kCheckpointVersion = "follow 1";
constexpr Duration kScanInterval = std::chrono::milliseconds(250);
// A writer goes on adding to a rotated file until it is told to reopen its log.
constexpr Duration kRotationGrace = std::chrono::seconds(30);
constexpr size_t kMaxOpenFiles = 64;
constexpr size_t kMaxFollowedFiles = 10'000;

// By inode: a device's number may change with a reboot, and the mark tells files apart.
using SavedPositions = std::map<uint64_t, TailPosition>;

absl::StatusOr<SavedPositions> ParseCheckpoint(std::string_view checkpoint) {
  SavedPositions saved;
  if (checkpoint.empty()) return saved;
  std::istringstream lines{std::string(checkpoint)};
  lines.imbue(std::locale::classic());
  std::string version;
  std::getline(lines, version);
  if (version != kCheckpointVersion) {
    return FailedPrecondition("its saved offsets are in the form {}, and this version reads {}",
                              Quote(version), Quote(kCheckpointVersion));
  }
  while (lines.peek() != EOF) {
    uint64_t inode = 0;
    TailPosition at;
    lines >> inode >> at.offset >> at.lines >> at.mark;
    if (!std::getline(lines.ignore(), at.parser_state) || at.offset < 0 || at.lines < 0)
      return DataLoss("its saved offsets are damaged");
    saved[inode] = std::move(at);
  }
  return saved;
}

std::string CheckpointLine(uint64_t inode, const TailPosition& at) {
  return fmt::format("{} {} {} {} {}\n", inode, at.offset, at.lines, at.mark, at.parser_state);
}

// Changes whenever a file is written to.
using FileStamp = std::tuple<int64_t, int64_t, int64_t>;

FileStamp StampOf(const struct stat& info) {
  return {info.st_mtim.tv_sec, info.st_mtim.tv_nsec, info.st_size};
}

struct FollowedFile {
  std::string path;
  dev_t device;
  ino_t inode;
  // Holds while the file is closed.
  TailPosition position;
  std::unique_ptr<FileTail> tail;
  FileStamp stamp;
  Time changed;
  bool has_news = true;
  // Whether the last scan found it where files are followed.
  bool listed = false;
  std::string last_error;

  TailPosition Position() const { return tail ? tail->position() : position; }

  void Observe(const struct stat& info, Time now) {
    if (std::exchange(stamp, StampOf(info)) == StampOf(info)) return;
    has_news = true;
    changed = now;
  }
};

class Follower final : public LiveSource {
 public:
  Follower(std::string path, ReadContext context, SavedPositions saved)
      : path_(std::move(path)), context_(std::move(context)), saved_(std::move(saved)) {}

  absl::Status Poll(FlowBatch& batch, size_t limit, Duration wait, Time now) override {
    if (drained_) return absl::OkStatus();
    const size_t before = batch.size();
    absl::Status status;
    if (!scanned_ || std::chrono::abs(now - *scanned_) >= kScanInterval) status = Scan(now);
    bool behind = false;
    for (FollowedFile& file : files_) {
      if (!status.ok()) return status;
      struct stat info{};
      if (file.tail && fstat(file.tail->descriptor(), &info) == 0) file.Observe(info, now);
      if (file.has_news) status = Report(file.last_error, Read(file, batch, limit), is_folder_);
      // Older files come first, so that flows keep their order across a rotation.
      behind = file.has_news;
      if (behind) break;
    }
    if (status.ok() && !behind && batch.size() == before) std::this_thread::sleep_for(wait);
    return status;
  }

  // What has not been read stays in the files, for the next start.
  void Drain() override { drained_ = true; }

  std::string Checkpoint() const override {
    std::string checkpoint = fmt::format("{}\n", kCheckpointVersion);
    for (const auto& [inode, position] : saved_) checkpoint += CheckpointLine(inode, position);
    for (const FollowedFile& file : files_)
      checkpoint += CheckpointLine(file.inode, file.Position());
    return checkpoint;
  }

 private:
  // A lasting fault is told once.
  absl::Status Report(std::string& last, const absl::Status& status, bool as_warning) {
    if (std::exchange(last, MessageOf(status)) == status.message() || status.ok()) return {};
    if (!as_warning) return status;
    context_.report.skipped.Add("unreadable_file");
    context_.Warn(MessageOf(status));
    return {};
  }

  absl::Status Scan(Time now) {
    scanned_ = now;
    std::error_code error;
    is_folder_ = std::filesystem::is_directory(path_, error);
    if (error == std::errc::no_such_file_or_directory) {
      context_.Warn(Printable(path_) + ": it does not exist yet, and is waited for");
      error.clear();
    }
    const std::vector<std::string> paths = is_folder_ ? FilesIn(path_, error) : std::vector{path_};
    absl::Status status;
    if (error) status = FailedPrecondition("cannot read it: {}", error.message());
    if (paths.size() > kMaxFollowedFiles)
      status = FailedPrecondition("it is over the limit of {} files", kMaxFollowedFiles);
    if (status.ok()) Update(paths, now);
    return Report(last_error_, At(Printable(path_), status), /*as_warning=*/false);
  }

  void Update(const std::vector<std::string>& paths, Time now) {
    if (!is_folder_ && !saved_.empty()) FindRotated(now);
    std::map<std::pair<dev_t, ino_t>, size_t> known;
    for (size_t i = 0; i < files_.size(); ++i) {
      known[{files_[i].device, files_[i].inode}] = i;
      files_[i].listed = false;
    }
    for (const std::string& path : paths) {
      struct stat info{};
      if (stat(path.c_str(), &info) != 0 || !S_ISREG(info.st_mode)) continue;
      const auto [entry, is_new] = known.try_emplace({info.st_dev, info.st_ino}, files_.size());
      FollowedFile& file = is_new ? Add(path, info, now) : files_[entry->second];
      file.path = path;
      file.listed = true;
      file.Observe(info, now);
      // A change of permissions leaves the stamp as it was.
      if (!file.tail && !file.last_error.empty()) file.has_news = true;
    }
    // Until some file is there, the volume may just not be mounted yet.
    if (!files_.empty() && !saved_.empty()) {
      context_.Warn(fmt::format("{}: {} gone since the last run, with any lines added meanwhile",
                                Printable(path_), Counted(std::ssize(saved_), "file")));
      saved_.clear();
    }
    std::erase_if(files_, [&](FollowedFile& file) { return Retire(file, now); });
  }

  // A file that was rotated while nothing followed it is still beside its successor.
  void FindRotated(Time now) {
    std::error_code unreadable;
    for (const std::string& path :
         FilesIn(std::filesystem::absolute(path_, unreadable).parent_path(), unreadable)) {
      struct stat info{};
      if (stat(path.c_str(), &info) != 0 || !saved_.contains(info.st_ino)) continue;
      const FollowedFile& file = Add(path, info, now);
      // Its inode may since have gone to some other file.
      if (!file.tail || !file.tail->IsIntact(buffer_)) {
        saved_[file.inode] = file.position;
        files_.pop_back();
      }
    }
  }

  FollowedFile& Add(const std::string& path, const struct stat& info, Time now) {
    FollowedFile& file = files_.emplace_back(FollowedFile{path, info.st_dev, info.st_ino});
    file.changed = now;
    if (auto saved = saved_.extract(info.st_ino)) file.position = std::move(saved.mapped());
    // Held from now on, it can be read even if it is rotated away before its turn comes.
    if (files_.size() <= kMaxOpenFiles) Open(file).IgnoreError();
    return file;
  }

  // Whether a file has left and will bring nothing more.
  bool Retire(FollowedFile& file, Time now) {
    if (file.listed) file.changed = now;
    if (file.listed || !file.tail) return !file.listed;
    if (file.has_news || now - file.changed < kRotationGrace) return false;
    if (file.last_error.empty() && file.Position().offset < std::get<2>(file.stamp))
      context_.report.skipped.Add("unfinished_line");
    return true;
  }

  absl::Status Open(FollowedFile& file) {
    File opened(std::fopen(file.path.c_str(), "rbe"));
    struct stat info{};
    if (!opened || fstat(fileno(opened.get()), &info) != 0) return FileError("open", file.path);
    // If the name has just passed to another file, the next scan sorts that out.
    if (info.st_ino != file.inode) return absl::OkStatus();
    CloseStalestIfFull();
    file.tail = std::make_unique<FileTail>(std::move(opened), Printable(file.path), file.position,
                                           context_);
    return absl::OkStatus();
  }

  void CloseStalestIfFull() {
    std::vector<FollowedFile*> open;
    for (FollowedFile& file : files_) {
      if (file.tail && file.listed) open.push_back(&file);
    }
    if (open.size() < kMaxOpenFiles) return;
    FollowedFile& stalest = *std::ranges::min(open, {}, &FollowedFile::stamp);
    stalest.position = stalest.Position();
    stalest.tail.reset();
  }

  absl::Status Read(FollowedFile& file, FlowBatch& batch, size_t limit) {
    file.has_news = false;
    if (!file.tail) RETURN_IF_ERROR(Open(file));
    if (!file.tail) {
      file.stamp = {};
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(const bool at_end,
                     At(Printable(file.path), file.tail->Read(batch, limit, buffer_)));
    file.has_news = !at_end;
    return absl::OkStatus();
  }

  std::string path_;
  ReadContext context_;
  // From the checkpoint, for files that have not been found yet.
  SavedPositions saved_;
  // In the order in which they were found.
  std::vector<FollowedFile> files_;
  std::string buffer_;
  std::optional<Time> scanned_;
  std::string last_error_;
  bool is_folder_ = false;
  bool drained_ = false;
};

}  // namespace

absl::StatusOr<std::unique_ptr<LiveSource>> Follow(const std::string& path,
                                                   const InputOptions& options,
                                                   const v1::FeatureSchema& schema,
                                                   std::string_view checkpoint,
                                                   ReadReport& report) {
  ASSIGN_OR_RETURN(SavedPositions saved, At(Printable(path), ParseCheckpoint(checkpoint)));
  return std::make_unique<Follower>(path, ReadContext{options, report, schema}, std::move(saved));
}

}  // namespace driftgate
