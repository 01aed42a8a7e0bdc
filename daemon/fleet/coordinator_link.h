#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "daemon/fleet/intake.h"
#include "daemon/fleet/order_writer.h"
#include "lib/fleet/signing.h"

namespace driftgate {

// All that a fleet's coordinator does through NATS while it holds the lease: windows and findings
// come in, reports are heard, and orders go out. Thread-safe.
class CoordinatorLink {
 public:
  // `lease` and `coordinator` must outlive it.
  static absl::StatusOr<std::unique_ptr<CoordinatorLink>> Start(const Settings& settings,
                                                                const Lease& lease,
                                                                Coordinator& coordinator,
                                                                const FindingsReceiver& receive);

  void SetRolloutOptions(const RolloutOptions& options);
  // Changes for as long as any sensor is scoring flows.
  int64_t Activity() const;
  absl::Status Describe(Time now, v1::DaemonStatus& status);

 private:
  CoordinatorLink(const Settings& settings, SigningKey key, internal::Order last,
                  const Lease& lease, Coordinator& coordinator, const FindingsReceiver& receive);

  absl::StatusOr<NatsWorker::Step> Open(Nats& nats);
  absl::StatusOr<NatsWorker::Step> KeepFlowStream(Nats& nats) const;
  absl::Status HearReports(const NatsSubscription& reports);
  absl::Status KeepOrder(const NatsBucket& bucket);
  absl::Status Publish(const NatsBucket& bucket);
  // From now on nothing is taken to be in the bucket.
  void DistrustBucket();

  const FleetOptions options_;
  const FleetNames names_;
  const Duration forget_after_;
  const SigningKey key_;
  const Lease& lease_;
  Coordinator& coordinator_;
  Roster roster_;

  // Used by `orders_`.
  OrderWriter writer_;
  // The signed order that the bucket should have, when it was written, and when it was last seen
  // there.
  std::string published_;
  std::chrono::steady_clock::time_point issued_;
  std::chrono::steady_clock::time_point checked_;
  // The digests of the bundles that it has for sure, and of those that it may have.
  std::set<std::string> uploaded_;
  std::set<std::string> maybe_uploaded_;

  std::mutex mutex_;
  // Guarded by `mutex_`.
  RolloutOptions rollout_options_;
  std::optional<v1::Rollout> rollout_;
  std::set<std::string> canaries_;

  Intake windows_;
  Intake findings_;
  NatsWorker flows_;
  NatsWorker orders_;
};

}  // namespace driftgate
