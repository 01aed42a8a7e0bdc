#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "daemon/roles/coordinator.h"
#include "lib/fleet/nats.h"
#include "lib/fleet/signing.h"
#include "lib/sensor/sensor.h"

namespace driftgate {

// Has a sensor do what its coordinator orders, and nothing that it cannot verify. Whatever is
// refused, the sensor goes on as it was. For one thread, but for the last three getters.
class OrderFollower {
 public:
  // `keeper` has the sensor's store, and `last` is the order in it.
  OrderFollower(Settings settings, TrustedKeys keys, internal::Order last, Coordinator& keeper,
                Sensor& sensor);

  // Takes a SignedOrder, or notes why not. Fails only if NATS does. On a slow link it returns
  // between the parts of a bundle, so that the sensor can report and hear of a newer order.
  absl::Status Follow(const std::string& signed_order, const NatsBucket& bucket);
  // Takes the order on disk, unless one has been taken since the start.
  void FallBack();
  // Whether to follow the order again at once: a download is under way, or it has failed once. A
  // bundle's parts may reach a server a moment after the order, so one failure is no refusal yet.
  bool is_unfinished() const { return arriving_ || failures_ == 1; }

  bool has_taken() const { return has_taken_; }
  std::optional<v1::ModelInfo> incumbent() const;
  std::string refusal() const;

 private:
  absl::Status Check(const internal::Order& order) const;
  // Without a bucket, bundles must be on disk. Returns whether the order is on disk too.
  absl::StatusOr<bool> Take(const internal::Order& order, const NatsBucket* bucket);
  absl::StatusOr<ModelPtr> Fetch(const internal::BundleDigest& digest, const NatsBucket* bucket);
  void Refuse(const absl::Status& status);

  const Settings settings_;
  const TrustedKeys keys_;
  Coordinator& keeper_;
  Sensor& sensor_;

  internal::Order last_;
  std::atomic<bool> has_taken_ = false;
  // As it came, if it is in force and on disk.
  std::string last_signed_;
  // Those in force, by digest.
  std::map<std::string, ModelPtr> models_;
  int failures_ = 0;
  // Of an order that is being taken: its features, and what has come of its bundles, by digest.
  std::optional<v1::FeatureSchema> arriving_;
  std::map<std::string, std::string> downloads_;
  std::map<std::string, std::string> list_downloads_;

  mutable std::mutex mutex_;
  // Guarded by `mutex_`.
  std::optional<v1::ModelInfo> incumbent_;
  std::string refusal_;
};

}  // namespace driftgate
