#include "lib/ingest/follow/log_register.h"

#include <algorithm>
#include <set>

#include "lib/base/text.h"

namespace driftgate {
namespace {

// Of each kind. A log's archive can appear some time after its file has gone.
constexpr size_t kGoneLogsKeptOfFolder = 256;
constexpr size_t kGoneLogsKeptOfFile = 16;

}  // namespace

LogRegister::LogRegister(const internal::FollowCheckpoint& checkpoint, FollowContext& context)
    : context_(context), resuming_(!checkpoint.logs().empty()), upgrading_(checkpoint.by_inode()) {
  if (checkpoint.has_new_since_nanos()) new_since_nanos_ = checkpoint.new_since_nanos();
  for (const internal::FollowedLogPlace& place : checkpoint.logs()) Index(Add(place));
}

FollowedLog* LogRegister::Add(internal::FollowedLogPlace place) {
  return logs_.emplace_back(std::make_shared<FollowedLog>(std::move(place), context_)).get();
}

void LogRegister::Index(FollowedLog* log) {
  if (log->place().fingerprint() != 0) by_fingerprint_.emplace(log->place().fingerprint(), log);
  by_inode_.emplace(log->place().inode(), log);
}

bool LogRegister::AttachIfUnchanged(const std::shared_ptr<WatchedFile>& file) {
  for (auto [entry, end] = by_inode_.equal_range(file->stamp.inode); entry != end; ++entry) {
    FollowedLog& log = *entry->second;
    const internal::FollowedLogPlace& place = log.place();
    if (!place.at_end() || !log.files().empty() ||
        file->stamp != FileStamp{place.inode(), place.size(), place.modified_nanos()}) {
      continue;
    }
    log.Attach(file, /*read_before=*/true);
    return true;
  }
  return false;
}

FollowedLog* LogRegister::Find(const WatchedFile& file) const {
  if (file.diverged) return nullptr;
  const uint64_t fingerprint = file.survey.fingerprint;
  if (file.log != nullptr && file.log->place().fingerprint() == fingerprint) return file.log;
  FollowedLog* found = nullptr;
  for (auto [entry, end] = by_fingerprint_.equal_range(fingerprint); entry != end; ++entry) {
    if (found == nullptr || entry->second->place().inode() == file.stamp.inode)
      found = entry->second;
  }
  if (found != nullptr) return found;
  if (file.log != nullptr) return file.log->place().fingerprint() == 0 ? file.log : nullptr;
  for (auto [entry, end] = by_inode_.equal_range(file.stamp.inode); entry != end; ++entry) {
    FollowedLog* log = entry->second;
    if (log->place().fingerprint() == 0 && log->files().empty()) return log;
  }
  return nullptr;
}

bool LogRegister::IsNewerThanKnown(const WatchedFile& file) const {
  const FileSurvey& survey = file.survey;
  if (survey.first && new_since_nanos_) return file.stamp.modified_nanos >= *new_since_nanos_;
  return survey.first && std::ranges::any_of(logs_, [&](const auto& log) {
           const FileSurvey& known = log->survey();
           return known.content == survey.content && known.first && known.first < survey.first;
         });
}

void LogRegister::Attach(const std::shared_ptr<WatchedFile>& file) {
  FollowedLog* log = Find(*file);
  if (file->log != nullptr && file->log != log) file->log->Detach(*file);
  file->diverged = false;
  if (log == nullptr && file->is_rotated && !IsNewerThanKnown(*file)) return;
  const bool is_new = log == nullptr;
  if (is_new) {
    internal::FollowedLogPlace start;
    start.set_mark(TailPosition().mark);
    log = Add(std::move(start));
  }
  const uint64_t known_as = log->place().fingerprint();
  // Before the upgrade such files were passed over, and their lines read while they were plain.
  log->Attach(file, /*read_before=*/is_new && upgrading_ && file->is_archived);
  if (is_new || known_as != log->place().fingerprint()) Index(log);
}

std::optional<int64_t> LogRegister::OldestModified() const {
  // A log of names is rotated with its conn log, though it may have been written a while before.
  constexpr int64_t kHourNanos = int64_t{3600} * 1'000'000'000;
  std::optional<int64_t> oldest = new_since_nanos_;
  for (const auto& log : logs_) {
    if (log->survey().is_beside_flows()) continue;
    const int64_t modified = std::max(log->place().modified_nanos(), kHourNanos);
    oldest = std::min(oldest.value_or(INT64_MAX), modified - kHourNanos);
  }
  return oldest;
}

// Old archives are removed as a matter of course. What matters is a log that was still being read,
// or the latest, which may have grown.
void LogRegister::ReportLost(const std::string& path) {
  std::optional<Time> latest;
  for (const auto& log : logs_) {
    const bool was_known = log->place().offset() > 0 && !log->survey().is_beside_flows();
    if (was_known) latest = std::max(latest, log->survey().first);
  }
  // A log without a record is not recognised in its archive, which is then read as a new log.
  const bool found_archive = std::ranges::any_of(logs_, [](const auto& log) {
    return log->place().offset() == 0 &&
           std::ranges::any_of(log->files(), &WatchedFile::is_rotated);
  });
  const int64_t lost = std::ranges::count_if(logs_, [&](const auto& log) {
    if (found_archive && !log->survey().first) return false;
    return log->files().empty() && !log->place().gone() && !log->survey().is_beside_flows() &&
           (!log->place().at_end() || log->survey().first == latest);
  });
  for (int64_t i = 0; i < lost; ++i) context_.reading.report.skipped.Add("file_gone");
  if (lost == 0) return;
  context_.reading.Warn(
      fmt::format("{}: {} gone since the last run, with any lines added meanwhile", Printable(path),
                  Counted(lost, "file")));
}

void LogRegister::Tidy(const std::string& path) {
  if (std::exchange(resuming_, false)) ReportLost(path);
  upgrading_ = false;
  std::vector<FollowedLog*> gone;
  for (const auto& log : logs_) {
    if (log->survey().first && !log->survey().is_beside_flows()) new_since_nanos_.reset();
    if (log->files().empty()) log->MarkGone();
    const bool has_news = std::ranges::any_of(log->files(), &WatchedFile::has_news);
    if (log->is_settled() && !has_news &&
        std::ranges::all_of(log->files(), &WatchedFile::is_rotated))
      gone.push_back(log.get());
  }
  std::ranges::sort(gone, std::greater(), [](FollowedLog* log) { return log->survey().first; });
  std::map<FileContent, size_t> kept;
  std::set<FollowedLog*> forgotten;
  for (FollowedLog* log : gone) {
    const size_t most = context_.is_folder ? kGoneLogsKeptOfFolder : kGoneLogsKeptOfFile;
    const bool can_return = log->place().fingerprint() != 0 || !log->files().empty();
    if (can_return && ++kept[log->survey().content] <= most) continue;
    while (!log->files().empty()) log->Detach(*log->files().back());
    forgotten.insert(log);
  }
  if (forgotten.empty()) return;
  std::erase_if(logs_, [&](const auto& log) { return forgotten.contains(log.get()); });
  by_fingerprint_.clear();
  by_inode_.clear();
  for (const auto& log : logs_) Index(log.get());
}

std::string LogRegister::Checkpoint() const {
  internal::FollowCheckpoint flags;
  flags.set_by_inode(upgrading_);
  if (new_since_nanos_) flags.set_new_since_nanos(*new_since_nanos_);
  std::string checkpoint = flags.SerializeAsString();
  for (const auto& log : logs_) checkpoint += log->Checkpoint();
  return checkpoint;
}

}  // namespace driftgate
