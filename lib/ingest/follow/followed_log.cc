#include "lib/ingest/follow/followed_log.h"

#include <algorithm>
#include <utility>

namespace driftgate {

void FollowContext::Report(WatchedFile& file, const absl::Status& fault) {
  if (std::exchange(file.last_fault, MessageOf(fault)) == fault.message() || fault.ok()) return;
  // One file must not stop the others, nor a log of names the flows.
  if (is_folder || file.is_rotated || file.survey.is_beside_flows()) {
    reading.report.skipped.Add("unreadable_file");
    reading.Warn(MessageOf(fault));
  } else {
    faults.push_back(fault);
  }
}

FollowedLog::FollowedLog(internal::FollowedLogPlace place, FollowContext& context)
    : context_(context),
      place_(std::move(place)),
      survey_{.content = static_cast<FileContent>(place_.content()),
              .fingerprint = place_.fingerprint()},
      ahead_{place_.offset(), place_.lines(), place_.mark(), place_.parser_state(),
             place_.flows_given()} {
  if (place_.has_first_micros()) survey_.first = Time(Duration(place_.first_micros()));
  if (place_.has_flushed_at()) flush_at_ = place_.flushed_at();
  Skip({place_.flows_taken(), place_.sightings_taken()});
}

void FollowedLog::Attach(const std::shared_ptr<WatchedFile>& file, bool read_before) {
  if (file->log != this) files_.push_back(file);
  file->log = this;
  file->has_news = !read_before;
  place_.clear_gone();
  checkpoint_.clear();
  if (file == current_) CloseTail();
  if (file->survey.content != FileContent::kEmpty) {
    survey_ = file->survey;
    survey_.file = {};
    place_.set_fingerprint(survey_.fingerprint);
    place_.set_content(static_cast<uint32_t>(survey_.content));
    if (survey_.first) place_.set_first_micros(survey_.first->time_since_epoch().count());
  }
  if (files_.size() > 1 || place_.inode() == file->stamp.inode) return;
  place_.set_inode(file->stamp.inode);
  place_.set_size(file->stamp.size);
  place_.set_modified_nanos(file->stamp.modified_nanos);
  place_.set_at_end(read_before);
}

void FollowedLog::Detach(WatchedFile& file) {
  if (&file == current_.get()) CloseTail();
  waits_for_quiet_ = waits_for_quiet_ && files_.size() > 1;
  file.log = nullptr;
  std::erase_if(files_, [&](const auto& other) { return other.get() == &file; });
}

void FollowedLog::MarkGone() {
  if (place_.gone()) return;
  place_.set_gone(true);
  checkpoint_.clear();
}

bool FollowedLog::Wake() {
  if (awake_) return false;
  for (const auto& file : files_) {
    if (waits_for_quiet_ && file->IsQuiet(context_.now)) file->has_news = true;
    awake_ = awake_ || (file->has_news && !file->needs_survey);
  }
  return awake_;
}

void FollowedLog::CloseTail() {
  if (tail_) ahead_ = tail_->position();
  tail_.reset();
  current_.reset();
}

void FollowedLog::Rest() {
  if (current_ && !current_->keep_open) CloseTail();
  for (const auto& file : files_) {
    if (!file->keep_open && !(file->is_member && file->has_news)) file->survey.file.opened.reset();
  }
}

bool FollowedLog::OpenFileWithNews() {
  if (current_ && current_->has_news && !current_->needs_survey) return true;
  for (const auto& file : files_) {
    if (!file->has_news || file->needs_survey) continue;
    const absl::StatusOr<bool> opened = file->Open();
    if (opened.value_or(false)) {
      CloseTail();
      current_ = file;
      tail_ = std::make_unique<FileTail>(file->survey.file, file->is_finished(), survey_.content,
                                         ahead_, context_.reading);
      return true;
    }
    // The next scan finds it under its new name, or tries it again.
    context_.Report(*file, opened.status());
    file->needs_survey = true;
  }
  return false;
}

std::optional<StagedLog::Supply> FollowedLog::ReadTail(FlowBatch& stage, size_t limit) {
  using Stop = FileTail::Stop;
  WatchedFile& file = *current_;
  has_read_ = true;
  exhausted_.reset();
  int64_t until = flush_at_.value_or(INT64_MAX);
  // A place after the first record needs the fingerprint, or the log's archive would be read again.
  // So lines that have come since the survey wait for the next.
  if (file.awaits_fingerprint())
    until = std::min(until, static_cast<int64_t>(file.survey.head_bytes));
  const absl::StatusOr<Stop> stop = tail_->Read(stage, limit, until, context_.buffer);
  if (stop.ok() && *stop == Stop::kBatchFull) return Supply::kReady;
  if (stop.ok() && *stop == Stop::kBusy) return Supply::kBusy;
  if (stop.ok() && *stop == Stop::kNoMoreLines) {
    const bool as_before = std::exchange(flush_at_, std::nullopt).has_value();
    if (tail_->HoldsBack() && (as_before || file.is_finished() || file.IsQuiet(context_.now))) {
      place_.set_flushed_at(tail_->offset());
      tail_->Flush(stage, limit);
      return Supply::kReady;
    }
    if (as_before) return Supply::kBusy;
    waits_for_quiet_ = tail_->HoldsBack();
    if (!waits_for_quiet_) exhausted_ = file.stamp;
    file.last_fault.clear();
  }
  file.has_news = false;
  if (!stop.ok()) {
    // A compressed file that ends early may still be being written.
    waits_for_quiet_ = file.survey.is_compressed && !file.is_member && !file.IsQuiet(context_.now);
    if (!waits_for_quiet_) context_.Report(file, At(file.survey.file.name(), stop.status()));
    CloseTail();
  } else if (*stop == Stop::kOtherText || (*stop == Stop::kShorter && survey_.fingerprint == 0)) {
    file.diverged = file.needs_survey = context_.needs_scan = true;
    CloseTail();
  } else if (*stop == Stop::kShorter) {
    // It is an early copy, unless it has just been truncated, which the next scan sees.
    CloseTail();
  }
  return std::nullopt;
}

absl::StatusOr<StagedLog::Supply> FollowedLog::Fill(FlowBatch& stage, size_t limit) {
  waits_for_quiet_ = waits_for_quiet_ && std::ranges::none_of(files_, &WatchedFile::has_news);
  while (OpenFileWithNews()) {
    if (const std::optional<Supply> supply = ReadTail(stage, limit)) return *supply;
  }
  if (stage.blank()) {
    awake_ = false;
    checkpoint_.clear();
    Rest();
  }
  return Supply::kDry;
}

void FollowedLog::OnStageTaken() {
  if (!std::exchange(has_read_, false)) return;
  checkpoint_.clear();
  TailPosition position = tail_ ? tail_->position() : ahead_;
  place_.set_offset(position.offset);
  place_.set_lines(position.lines);
  place_.set_mark(position.mark);
  place_.set_flows_given(position.flows_given);
  place_.set_parser_state(std::move(position.parser_state));
  if (!flush_at_) place_.clear_flushed_at();
  place_.set_at_end(exhausted_.has_value());
  if (!exhausted_ && !current_) return;
  const FileStamp stamp = exhausted_ ? *exhausted_ : current_->stamp;
  place_.set_inode(stamp.inode);
  place_.set_size(stamp.size);
  place_.set_modified_nanos(stamp.modified_nanos);
}

bool FollowedLog::EndsMidLine(const WatchedFile& file) const {
  return !file.is_finished() && file.last_fault.empty() &&
         place_.offset() + file.survey.file.offset < file.stamp.size;
}

const std::string& FollowedLog::Checkpoint() const {
  if (!checkpoint_.empty() && !awake_) return checkpoint_;
  internal::FollowCheckpoint checkpoint;
  internal::FollowedLogPlace& place = *checkpoint.add_logs() = place_;
  place.set_flows_taken(taken().flows);
  place.set_sightings_taken(taken().sightings);
  if (awake_) place.set_at_end(false);
  return checkpoint_ = checkpoint.SerializeAsString();
}

}  // namespace driftgate
