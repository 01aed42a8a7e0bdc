#include "daemon/sources/source_health.h"

#include <algorithm>

#include <spdlog/spdlog.h>

#include "lib/base/enum_name.h"
#include "lib/base/text.h"

namespace driftgate {
namespace {

using ReasonList = google::protobuf::RepeatedPtrField<v1::ReasonCount>;

constexpr int kWarningsShown = 8;
// Status must fit one message, whatever a source has to say.
constexpr size_t kLongestNotice = 1024;

std::string Notice(const std::string& text) { return ValidUtf8(text.substr(0, kLongestNotice)); }

int64_t SecondOf(Time time) { return time.time_since_epoch() / std::chrono::seconds(1); }

v1::ReasonCount& CountOf(std::string_view reason, ReasonList& list) {
  const auto found = std::ranges::find(list, reason, &v1::ReasonCount::reason);
  if (found != list.end()) return *found;
  v1::ReasonCount& added = *list.Add();
  added.set_reason(std::string(reason));
  return added;
}

}  // namespace

std::string SourceLabel(v1::SourceKind kind, const std::string& name) {
  return EnumName(kind) + (name.empty() ? "" : " " + Printable(name));
}

SourceHealth::SourceHealth(v1::SourceKind kind, const std::string& name, const Settings& settings)
    : label_(SourceLabel(kind, name)),
      silent_after_(settings.sources.silent_after),
      checks_(settings.detection.home) {
  status_.set_kind(kind);
  status_.set_name(Notice(name));
}

void SourceHealth::Opened(Time now) {
  const std::lock_guard lock(mutex_);
  opened_ = now;
  Enter(v1::SOURCE_STATE_RUNNING);
}

void SourceHealth::Failed(const absl::Status& status) {
  const std::lock_guard lock(mutex_);
  Enter(absl::IsInvalidArgument(status) ? v1::SOURCE_STATE_REFUSED : v1::SOURCE_STATE_FAILING,
        Notice(MessageOf(status)));
}

void SourceHealth::Scored(const FlowBatch& batch, Time now) {
  if (batch.empty()) return;
  const auto flows = static_cast<int64_t>(batch.size());
  std::optional<Time> newest;
  for (size_t row = 0; row < batch.size(); ++row)
    newest = std::max(newest, batch.record(row).event_time());
  const std::lock_guard lock(mutex_);
  checks_.Add(batch, now);
  Enter(v1::SOURCE_STATE_RUNNING);
  status_.set_flows(status_.flows() + flows);
  *status_.mutable_last_flow_time() = ToProto(now);
  status_.clear_lag_seconds();
  if (newest) status_.set_lag_seconds(std::max(0.0, ToSeconds(now - *newest)));
  Second& second = recent_[SecondOf(now) % kRateSeconds];
  if (second.number != SecondOf(now)) second = {.number = SecondOf(now)};
  second.flows += flows;
}

void SourceHealth::Reported(const ReadReport& report) {
  const std::lock_guard lock(mutex_);
  for (const auto& [reason, count] : report.skipped.counts())
    CountOf(reason, *status_.mutable_skipped()).set_count(count);
  for (const auto& [reason, count] : report.adjusted.counts())
    CountOf(reason, *status_.mutable_adjusted()).set_count(count);
  while (warnings_taken_ < report.warnings.size()) Warn(report.warnings[warnings_taken_++]);
}

void SourceHealth::Skipped(std::string_view reason, int64_t count, const std::string& warning) {
  const std::lock_guard lock(mutex_);
  v1::ReasonCount& skipped = CountOf(reason, *status_.mutable_skipped());
  if (skipped.count() == 0) Warn(warning);
  skipped.set_count(skipped.count() + count);
}

void SourceHealth::Tick(Time now) {
  const std::lock_guard lock(mutex_);
  checks_.Tick(status_, now);
  // Nobody has to use the API.
  if (status_.kind() == v1::SOURCE_KIND_GRPC && status_.flows() == 0) return;
  const Time heard = std::max(opened_, FromProto(status_.last_flow_time()));
  if (status_.state() == v1::SOURCE_STATE_RUNNING && now - heard >= silent_after_) {
    Enter(v1::SOURCE_STATE_SILENT,
          "no flow since " + FormatTime(std::chrono::floor<std::chrono::seconds>(heard)));
  }
}

v1::SourceStatus SourceHealth::Describe(Time now) const {
  const std::lock_guard lock(mutex_);
  int64_t flows = 0;
  for (const Second& second : recent_) {
    if (std::abs(SecondOf(now) - second.number) < kRateSeconds) flows += second.flows;
  }
  v1::SourceStatus status = status_;
  status.set_flows_per_second(static_cast<double>(flows) /
                              std::clamp<double>(ToSeconds(now - opened_), 1, kRateSeconds));
  return status;
}

void SourceHealth::Check(Problems& problems) const {
  const std::lock_guard lock(mutex_);
  checks_.Check(status_, problems);
}

void SourceHealth::Enter(v1::SourceState state, const std::string& problem) {
  if (state == status_.state() && problem == status_.problem()) return;
  status_.set_state(state);
  status_.set_problem(problem);
  if (state == v1::SOURCE_STATE_RUNNING) {
    spdlog::info("source {} is running", label_);
  } else {
    spdlog::warn("source {} is {}: {}", label_, EnumName(state), problem);
  }
}

void SourceHealth::Warn(const std::string& warning) {
  spdlog::warn("source {}: {}", label_, warning);
  if (status_.warnings_size() == kWarningsShown) status_.mutable_warnings()->DeleteSubrange(0, 1);
  status_.add_warnings(Notice(warning));
}

}  // namespace driftgate
