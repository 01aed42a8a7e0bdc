#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "daemon/fleet/worker.h"
#include "lib/fleet/names.h"

namespace driftgate {

// The right to be a fleet's coordinator: one key, which lapses unless it is renewed. Two
// coordinators would each get half of the windows and give rival orders. Thread-safe.
class Lease {
 public:
  // Fails, with AlreadyExists, if another coordinator has it, or if the fleet has a model and this
  // one has none, as with a mistyped state directory. If NATS cannot say, it is not held yet, and
  // is asked for until it is. The caller has locked `state_dir`.
  static absl::StatusOr<std::unique_ptr<Lease>> Take(const FleetOptions& options,
                                                     const std::string& state_dir, bool has_model);
  // Gives it up, so that the next need not wait.
  ~Lease();

  bool held() const { return std::chrono::steady_clock::now() < held_until_.load(); }
  // Whether the fleet is known to be another's. It is then so for good: this store misses whatever
  // the other does, and must not take its place when it next restarts.
  bool denied() const { return denied_; }
  std::string problem() const { return worker_->problem(); }

 private:
  Lease(FleetOptions options, const std::string& state_dir, bool has_model);

  absl::StatusOr<NatsBucket> Open(Nats& nats);
  absl::Status Deny(const std::string& why);
  // AlreadyExists if another has it.
  absl::Status Renew(const NatsBucket& bucket);
  absl::Status OnNewConnection(const std::function<absl::Status(const NatsBucket&)>& use);

  const FleetOptions options_;
  const FleetNames names_;
  // The machine and state directory, and then also the process.
  const std::string place_;
  const std::string holder_;
  const bool has_model_;
  bool ever_held_ = false;
  // The holder that this one followed.
  std::string predecessor_;
  absl::Status denial_;
  std::atomic<bool> denied_ = false;
  std::atomic<std::chrono::steady_clock::time_point> held_until_;
  std::optional<NatsWorker> worker_;
};

}  // namespace driftgate
