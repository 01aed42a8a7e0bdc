#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "daemon/fleet/order_follower.h"
#include "daemon/fleet/uplink.h"

namespace driftgate {

// All that a fleet's sensor does through NATS: windows and findings go up, orders come down, and it
// reports. Thread-safe.
class SensorLink {
 public:
  // The sensor has its deployment when this returns: the current one if NATS gives it within a few
  // seconds, and else the last good one. `keeper` has its store.
  static absl::StatusOr<std::unique_ptr<SensorLink>> Start(const Settings& settings,
                                                           Coordinator& keeper, Sensor& sensor);

  const std::string& name() const { return options_.sensor; }
  Uplink& uplink() { return uplink_; }
  // Whether it has had any, even one that names no model.
  bool has_order() const { return follower_.has_taken(); }

  // Turns a status that has its sources into a sensor's.
  void Describe(v1::DaemonStatus& status);
  // Has the report in such a status sent. A daemon that hangs thus falls silent.
  void Report(const v1::DaemonStatus& status);

 private:
  SensorLink(const Settings& settings, TrustedKeys keys, internal::Order last, Coordinator& keeper,
             Sensor& sensor);

  absl::StatusOr<NatsWorker::Step> Watch(Nats& nats);
  absl::Status Poll(const NatsBucket& bucket);
  absl::Status SendReport(Nats& nats);

  const FleetOptions options_;
  const FleetNames names_;
  Sensor& sensor_;
  Uplink uplink_;
  OrderFollower follower_;
  // Used by `watcher_`.
  std::chrono::steady_clock::time_point polled_;
  std::chrono::steady_clock::time_point reported_;
  int64_t version_reported_ = 0;

  std::mutex mutex_;
  std::optional<v1::SensorReport> unsent_;

  std::optional<NatsWorker> watcher_;
};

}  // namespace driftgate
