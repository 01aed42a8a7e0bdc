#include "daemon/roles/checkup.h"

#include "lib/doctor/path_checks.h"
#include "lib/doctor/status_checks.h"

namespace driftgate {
namespace {

void CheckFollowedPaths(const v1::DaemonStatus& status, Problems& problems) {
  for (const v1::SourceStatus& source : status.sources()) {
    if (source.kind() != v1::SOURCE_KIND_FOLLOW) continue;
    // After a rotation, a log is missing until its writer has a line for it.
    const bool gives_flows = source.flows() > 0 && source.state() == v1::SOURCE_STATE_RUNNING;
    Problems found;
    CheckReadable("follow.paths", source.name(), found);
    for (const v1::Problem& problem : found.List()) {
      if (!gives_flows || problem.cause() != cause::kMissingPath) problems.Add(problem);
    }
  }
}

}  // namespace

void Checkup::Configure(const Settings& settings) {
  const std::lock_guard lock(mutex_);
  settings_ = settings;
}

absl::Status Checkup::Describe(Coordinator& coordinator, const Sources& sources,
                               v1::DaemonStatus& status) {
  std::unique_lock lock(mutex_);
  const Settings settings = settings_;
  lock.unlock();
  Vitals vitals{.now = WallTime(),
                .uptime = std::chrono::floor<Duration>(std::chrono::steady_clock::now() - started_),
                .silent_after = settings.sources.silent_after};
  if (status.open_label_requests() > 0) {
    RETURN_IF_ERROR(coordinator.Read([&](const Tables& tables, const Controller&) {
      const Time since = vitals.now - kUnansweredFor;
      vitals.questions_ignored = tables.requests.LastBeforeIsUnanswered(since) &&
                                 tables.labels.AnswersAfter(since).first == 0;
      return absl::OkStatus();
    }));
  }

  Problems problems;
  CheckDisks(settings.daemon.state_dir, settings.service.alerts.file, problems);
  CheckHomeSetting(settings.detection.home, problems);
  CheckFollowedPaths(status, problems);
  if (status.role() != v1::DAEMON_ROLE_COORDINATOR) sources.Check(problems);
  CheckStatus(status, vitals, problems);
  for (v1::Problem& problem : problems.List(settings.daemon.ignored_problems))
    *status.add_problems() = std::move(problem);
  return absl::OkStatus();
}

}  // namespace driftgate
