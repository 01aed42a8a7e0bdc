#include "lib/ingest/follow/follow.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <thread>
#include <vector>

#include "lib/ingest/files/listing.h"
#include "lib/ingest/files/tar.h"
#include "lib/ingest/follow/checkpoint.h"
#include "lib/ingest/follow/log_register.h"
#include "lib/ingest/formats/formats.h"
#include "lib/ingest/merge/log_merge.h"

namespace driftgate {
namespace {

// A folder of a year's archives is scanned less often. Its open files are still watched each poll.
constexpr Duration kScanInterval = std::chrono::milliseconds(250);
constexpr Duration kScanIntervalPerFile = std::chrono::microseconds(200);
// A writer goes on adding to a rotated file until it is told to reopen its log.
constexpr Duration kRotationGrace = std::chrono::seconds(30);
constexpr Duration kSearchInterval = std::chrono::seconds(10);
constexpr size_t kMaxHeldFiles = 64;
constexpr size_t kSurveysPerPoll = 2048;

class Follower final : public LiveSource {
 public:
  Follower(std::string path, ReadContext reading, const internal::FollowCheckpoint& checkpoint)
      : path_(std::move(path)),
        context_{std::move(reading)},
        register_(checkpoint, context_),
        merge_(*context_.reading.schema, context_.reading.report) {
    merge_.Restore(checkpoint);
  }

  absl::Status Poll(FlowBatch& batch, size_t limit, Duration wait, Time now) override {
    if (drained_) return absl::OkStatus();
    context_.now = now;
    const size_t before = batch.size() + batch.sightings().size();
    ASSIGN_OR_RETURN(Supply supply, Read(batch, limit));
    // A file that was rewritten is read again at once.
    if (supply == Supply::kDry && context_.needs_scan) {
      ASSIGN_OR_RETURN(supply, Read(batch, limit));
    }
    if (supply == Supply::kDry && !context_.faults.empty()) {
      const absl::Status fault = context_.faults.front();
      context_.faults.pop_front();
      return fault;
    }
    if (supply == Supply::kDry && batch.size() + batch.sightings().size() == before)
      std::this_thread::sleep_for(wait);
    return absl::OkStatus();
  }

  // What has not been read stays in the files, for the next start.
  void Drain() override { drained_ = true; }

  std::string Checkpoint() const override {
    internal::FollowCheckpoint merged;
    merge_.Save(merged);
    return fmt::format("{}{}{}", kFollowCheckpointLine, merged.SerializeAsString(),
                       register_.Checkpoint());
  }

 private:
  using Supply = LogMerge::Supply;
  using FilePointer = std::shared_ptr<WatchedFile>;

  absl::StatusOr<Supply> Read(FlowBatch& batch, size_t limit) {
    for (const FilePointer& file : held_) {
      struct stat info{};
      const std::shared_ptr<std::FILE>& opened = file->survey.file.opened;
      if (!opened || fstat(fileno(opened.get()), &info) != 0) continue;
      if (file->Observe(info, context_.now) && file->needs_survey && file->log != nullptr)
        context_.needs_scan = true;
    }
    const Duration interval = kScanInterval + kScanIntervalPerFile * std::ssize(files_);
    const bool is_due = !scanned_ || std::chrono::abs(context_.now - *scanned_) >= interval;
    if (unsurveyed_.empty() && (is_due || context_.needs_scan)) RETURN_IF_ERROR(Scan());
    // Nothing is read until all files are known, since any of them may come first.
    if (scanning_ && !SurveySome()) return Supply::kBusy;
    for (const auto& log : watched_logs_) {
      if (log->Wake()) merge_.Add(log, log->survey());
    }
    ASSIGN_OR_RETURN(const Supply supply, merge_.ReadFlows(batch, limit));
    if (supply != Supply::kDry || context_.needs_scan) return supply;
    return merge_.ReadRest(batch, limit);
  }

  absl::Status Scan() {
    scanned_ = context_.now;
    context_.needs_scan = false;
    const absl::Status status = At(Printable(path_), List());
    return std::exchange(last_fault_, MessageOf(status)) == status.message() ? absl::OkStatus()
                                                                             : status;
  }

  absl::Status List() {
    std::error_code error;
    context_.is_folder = std::filesystem::is_directory(path_, error);
    if (error == std::errc::no_such_file_or_directory) {
      if (files_.empty())
        context_.reading.Warn(Printable(path_) + ": it does not exist yet, and is waited for");
    } else if (error) {
      return FailedPrecondition("cannot read it: {}", error.message());
    }
    ++scans_;
    std::vector<std::string> paths = {path_};
    if (context_.is_folder) {
      const auto warn = [&](const absl::Status& fault) {
        context_.reading.Warn(MessageOf(fault));
        return absl::OkStatus();
      };
      ASSIGN_OR_RETURN(paths, FilesUnder(path_, warn));
    } else if (context_.reading.options.sightings) {
      std::ranges::copy(SiblingLogs(path_), std::back_inserter(paths));
    }
    for (const std::string& path : paths) Found(path, /*is_rotated=*/false);
    if (const auto log = RotatingLogOf(path_)) ListRotated(*log);
    for (const auto& [id, entry] : files_) {
      const bool can_be_read = entry.scan == scans_ || entry.file->survey.file.opened;
      if (entry.file->needs_survey && can_be_read) unsurveyed_.push_back(entry.file);
    }
    std::ranges::sort(unsurveyed_, std::greater(),
                      [](const FilePointer& file) -> auto& { return file->survey.file.path; });
    ChooseHeldFiles();
    scanning_ = true;
    return absl::OkStatus();
  }

  // The folders of archives are large, so they are searched only now and then, and whenever a
  // followed name has come to hold something else.
  void ListRotated(const std::string& log) {
    const bool has_changed = std::ranges::any_of(files_, [&](const auto& entry) {
      const WatchedFile& file = *entry.second.file;
      return entry.second.scan == scans_ ? file.needs_survey
                                         : entry.second.scan == scans_ - 1 && !file.is_rotated;
    });
    if (has_changed || !searched_ ||
        std::chrono::abs(context_.now - *searched_) >= kSearchInterval) {
      searched_ = context_.now;
      std::vector<std::string> logs = {log};
      if (context_.reading.options.sightings)
        std::ranges::copy(SiblingNames(log), std::back_inserter(logs));
      const std::optional<int64_t> since = register_.OldestModified();
      rotated_ = since ? RotatedLogs(logs, *since) : std::vector<std::string>();
    }
    for (const std::string& path : rotated_) Found(path, /*is_rotated=*/true);
  }

  void Found(const std::string& path, bool is_rotated) {
    struct stat info{};
    if (stat(path.c_str(), &info) != 0 || !S_ISREG(info.st_mode)) return;
    auto& [file, scan] = files_[{info.st_dev, info.st_ino}];
    if (std::exchange(scan, scans_) == scans_) return;
    const bool is_new = !file;
    if (is_new) file = std::make_shared<WatchedFile>();
    // Its inode may have passed to another file.
    const bool renamed = std::exchange(file->survey.file.path, path) != path;
    if (renamed && !file->survey.file.opened) file->needs_survey = true;
    // A file that was followed by name is finished under any name.
    file->is_rotated = is_rotated && (is_new || file->log != nullptr || !file->survey.file.opened ||
                                      file->is_rotated);
    if (!is_rotated) {
      file->listed = context_.now;
      file->is_retired = false;
    }
    file->Observe(info, context_.now);
    if (is_new && register_.AttachIfUnchanged(file)) {
      file->needs_survey = false;
      among_monitors_ = among_monitors_ || IsFromMonitor(file->log->survey());
    }
  }

  // A file that is held open can be finished even if it is removed before its turn comes.
  void ChooseHeldFiles() {
    held_.clear();
    for (const auto& [id, entry] : files_) {
      WatchedFile& file = *entry.file;
      const bool is_wanted = file.needs_survey || file.log != nullptr || !context_.is_folder;
      file.keep_open = false;
      if (is_wanted && !file.survey.is_compressed && !file.is_retired) held_.push_back(entry.file);
    }
    const size_t count = std::min(held_.size(), kMaxHeldFiles);
    std::ranges::partial_sort(held_, held_.begin() + static_cast<ptrdiff_t>(count), std::greater(),
                              [](const FilePointer& file) { return file->stamp.modified_nanos; });
    held_.resize(count);
    for (const FilePointer& file : held_) {
      file->keep_open = true;
      file->Open().IgnoreError();
    }
  }

  // Returns whether the scan is complete.
  bool SurveySome() {
    for (size_t i = 0; i < kSurveysPerPoll && !unsurveyed_.empty(); ++i) {
      const FilePointer file = unsurveyed_.back();
      unsurveyed_.pop_back();
      Survey(file);
      if (file->survey.is_compressed) file->keep_open = false;
      if (!file->keep_open) file->survey.file.opened.reset();
    }
    if (!unsurveyed_.empty()) return false;
    FinishScan();
    return true;
  }

  void Survey(const FilePointer& file) {
    const absl::StatusOr<bool> opened = file->Open();
    if (opened.ok() && !*opened) return;
    absl::Status status = opened.ok() ? file->Resurvey(context_.reading.options) : opened.status();
    if (status.ok() && file->survey.content == FileContent::kArchive && !file->is_member)
      status = SurveyMembers(*file);
    // An archive that is being written looks damaged, and permissions may yet be mended.
    const bool is_young = absl::IsDataLoss(status) && !file->IsQuiet(context_.now);
    file->needs_survey = !opened.ok() || is_young;
    if (!status.ok() && !is_young) context_.Report(*file, status);
    if (!status.ok() || file->survey.content == FileContent::kArchive) return;
    const std::filesystem::path below =
        std::filesystem::path(file->survey.file.path).lexically_relative(path_);
    file->is_archived = context_.is_folder &&
                        (file->survey.is_compressed || file->is_member || below.has_parent_path());
    among_monitors_ = among_monitors_ || IsFromMonitor(file->survey);
    surveyed_.push_back(file);
  }

  absl::Status SurveyMembers(const WatchedFile& archive) {
    const InputFile& tar = archive.survey.file;
    ASSIGN_OR_RETURN(const auto stream, ByteStream::OpenAny(tar));
    ASSIGN_OR_RETURN(const auto members, At(tar.name(), TarUnpacker().Unpack(*stream, tar.path)));
    for (const InputFile& member : members) {
      const FileStamp stamp{StableHash(member.path), member.size, archive.stamp.modified_nanos};
      const auto file = std::make_shared<WatchedFile>(
          WatchedFile{.survey = {.file = member}, .stamp = stamp, .is_member = true});
      Survey(file);
    }
    return absl::OkStatus();
  }

  bool IsToBeRead(WatchedFile& file) {
    const FileSurvey& survey = file.survey;
    if (survey.content == FileContent::kEmpty) return false;
    if (survey.content == FileContent::kNames) return context_.reading.options.sightings;
    if (survey.content == FileContent::kBinaryTraffic || survey.file.path == path_) {
      const bool is_text =
          survey.content != FileContent::kBinaryTraffic && survey.content != FileContent::kUnknown;
      const std::string cause =
          survey.cause.empty() ? std::string(kOnlyTextIsFollowed) : survey.cause;
      if (!is_text) context_.Report(file, InvalidArgument("{}: {}", survey.file.name(), cause));
      return is_text;
    }
    if (IsTraffic(survey, among_monitors_)) return true;
    const bool may_get_rows = survey.content == FileContent::kTable && !among_monitors_;
    if (!may_get_rows && !std::exchange(file.reported_as_no_traffic, true))
      not_traffic_.push_back(survey);
    return false;
  }

  void FinishScan() {
    scanning_ = false;
    for (const FilePointer& file : std::exchange(surveyed_, {})) {
      const FollowedLog* before = file->log;
      if (IsToBeRead(*file)) {
        register_.Attach(file);
      } else if (file->log != nullptr) {
        file->log->Detach(*file);
        file->diverged = false;
      }
      if (before != nullptr && before != file->log && before->place().offset() > 0 &&
          context_.reading.report.adjusted.Add("file_truncated")) {
        context_.reading.Warn(file->survey.file.name() +
                              ": it was truncated or rewritten, and is read again from its start");
      }
    }
    ReportNotTraffic(std::exchange(not_traffic_, {}), context_.reading);
    std::erase_if(files_, [&](const auto& entry) {
      WatchedFile& file = *entry.second.file;
      const bool has_gone = entry.second.scan != scans_;
      if (!(has_gone || file.is_rotated) || !Retire(file) || !has_gone) return false;
      if (file.log != nullptr) file.log->Detach(file);
      return true;
    });
    for (const auto& [id, entry] : files_) {
      if (entry.file->log == nullptr && !entry.file->keep_open)
        entry.file->survey.file.opened.reset();
    }
    // Until some file is there, the volume may just not be mounted yet.
    if (!files_.empty()) register_.Tidy(path_);
    watched_logs_.clear();
    for (const auto& log : register_.logs()) {
      if (!log->is_awake()) log->Rest();
      const auto is_live = [](const FilePointer& file) {
        return file->has_news || file->keep_open;
      };
      if (!log->is_settled() || std::ranges::any_of(log->files(), is_live))
        watched_logs_.push_back(log);
    }
  }

  // Whether a file that has gone or been rotated will bring nothing more.
  bool Retire(WatchedFile& file) {
    const FollowedLog* log = file.log;
    if (file.survey.file.opened && !file.is_retired) {
      const bool is_recent = context_.now - std::max(file.changed, file.listed) < kRotationGrace;
      if (is_recent || (log != nullptr && !log->is_settled()) || (log != nullptr && file.has_news))
        return false;
      if (log != nullptr && log->EndsMidLine(file))
        context_.reading.report.skipped.Add("unfinished_line");
    }
    file.is_retired = !file.has_news;
    return true;
  }

  struct Entry {
    FilePointer file;
    // The last scan that found it.
    int64_t scan = 0;
  };

  std::string path_;
  FollowContext context_;
  LogRegister register_;
  LogMerge merge_;
  std::map<std::pair<dev_t, ino_t>, Entry> files_;
  // What may change between scans: the newest plain files, and the logs with work or such a file.
  std::vector<FilePointer> held_;
  std::vector<std::shared_ptr<FollowedLog>> watched_logs_;
  // Of the scan under way.
  bool scanning_ = false;
  std::vector<FilePointer> unsurveyed_;
  std::vector<FilePointer> surveyed_;
  std::vector<FileSurvey> not_traffic_;
  int64_t scans_ = 0;
  std::optional<Time> scanned_;
  // The last search for rotated files, and what it found.
  std::optional<Time> searched_;
  std::vector<std::string> rotated_;
  std::string last_fault_;
  bool among_monitors_ = false;
  bool drained_ = false;
};

}  // namespace

absl::StatusOr<std::unique_ptr<LiveSource>> Follow(const std::string& path,
                                                   const InputOptions& options,
                                                   const v1::FeatureSchema& schema,
                                                   std::string_view checkpoint,
                                                   ReadReport& report) {
  ASSIGN_OR_RETURN(const auto saved, At(Printable(path), ParseFollowCheckpoint(checkpoint)));
  return std::make_unique<Follower>(path, ReadContext{options, report, schema}, saved);
}

std::string FirstFollowCheckpoint(const std::string& path, Time now) {
  internal::FollowCheckpoint checkpoint;
  if (const auto log = RotatingLogOf(path))
    checkpoint.set_new_since_nanos(AfterRotatedLogs(*log, now));
  return std::string(kFollowCheckpointLine) + checkpoint.SerializeAsString();
}

}  // namespace driftgate
