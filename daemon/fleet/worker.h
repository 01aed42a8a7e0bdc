#pragma once

#include <functional>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>

#include "daemon/sources/pause.h"
#include "lib/fleet/nats.h"

namespace driftgate {

// A thread with a connection to NATS. After any failure it begins again on a new one, so a server
// that restarts, moves or has lost its data needs no code of its own.
class NatsWorker {
 public:
  // Repeated for as long as it succeeds. It waits for its work, but not long past a stop.
  using Step = std::function<absl::Status(const std::stop_token&)>;
  using Opener = std::function<absl::StatusOr<Step>(Nats&)>;

  // `task` words its log lines: "sending windows".
  NatsWorker(std::string task, NatsOptions options, std::string client, Opener open);

  // Why the last try failed. Empty once a step succeeds.
  std::string problem() const;

 private:
  void Run(const std::stop_token& stop);
  absl::Status RunConnection(const std::stop_token& stop, Duration& pause);
  void Note(const absl::Status& status);

  const std::string task_;
  const NatsOptions options_;
  const std::string client_;
  const Opener open_;
  mutable std::mutex mutex_;
  std::string problem_;
  // Last, so that it has ended before the rest is destroyed.
  std::jthread thread_;
};

}  // namespace driftgate
