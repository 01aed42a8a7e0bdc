#include "daemon/fleet/worker.h"

#include <algorithm>
#include <random>

#include <spdlog/spdlog.h>

namespace driftgate {
namespace {

constexpr Duration kFirstRetry = std::chrono::milliseconds(200);
constexpr Duration kLongestRetry = std::chrono::seconds(4);

}  // namespace

NatsWorker::NatsWorker(std::string task, NatsOptions options, std::string client, Opener open)
    : task_(std::move(task)),
      options_(std::move(options)),
      client_(std::move(client)),
      open_(std::move(open)),
      thread_([this](const std::stop_token& stop) { Run(stop); }) {}

std::string NatsWorker::problem() const {
  const std::lock_guard lock(mutex_);
  return problem_;
}

void NatsWorker::Run(const std::stop_token& stop) {
  std::random_device entropy;
  for (Duration pause = kFirstRetry; !stop.stop_requested();
       pause = std::min(2 * pause, kLongestRetry)) {
    const absl::Status status = RunConnection(stop, pause);
    if (!status.ok() && !stop.stop_requested()) Note(status);
    // A fleet that lost its server all at once does not come back all at once.
    PauseFor(pause / 2 + Duration(entropy() % (pause / 2).count()), stop);
  }
}

absl::Status NatsWorker::RunConnection(const std::stop_token& stop, Duration& pause) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Nats> nats, Nats::Connect(options_, client_, stop));
  const absl::StatusOr<Step> step = open_(*nats);
  absl::Status status = step.status();
  while (status.ok() && !stop.stop_requested()) {
    status = (*step)(stop);
    if (!status.ok()) break;
    Note(status);
    pause = kFirstRetry;
  }
  return nats->WithObjection(status);
}

void NatsWorker::Note(const absl::Status& status) {
  const std::string problem = MessageOf(status);
  const std::lock_guard lock(mutex_);
  if (std::exchange(problem_, problem) == problem) return;
  if (status.ok()) {
    spdlog::info("{} works again", task_);
  } else {
    spdlog::warn("{}: {}", task_, problem);
  }
}

}  // namespace driftgate
