#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>

#include "daemon/roles/coordinator.h"
#include "lib/fleet/rollout.h"

namespace driftgate {

// Keeps the order in step with the controller and the canaries, and in the store, so that a rollout
// goes on where it was after a restart. Not thread-safe.
class OrderWriter {
 public:
  OrderWriter(std::string fleet, internal::Order last, Coordinator& coordinator)
      : fleet_(std::move(fleet)), coordinator_(coordinator), order_(std::move(last)) {}

  // Returns whether the order has changed.
  absl::StatusOr<bool> Update(const Contacts& contacts, const RolloutOptions& options, Time now);
  // The order, under a revision that is newer than any that a sensor has, even if the store is an
  // old copy.
  const internal::Order& Reissue(Time now);
  // Of an order that was given before, perhaps by a faster clock.
  void NoteRevision(int64_t revision) {
    order_.set_revision(std::max(order_.revision(), revision));
  }

  // These are as of the last Update.
  const internal::Order& order() const { return order_; }
  const std::string& waiting_for() const { return waiting_for_; }
  const std::string& BundleOf(const internal::BundleDigest& digest) const;

 private:
  struct Held {
    ModelPtr model;
    internal::BundleDigest digest;
  };

  absl::StatusOr<Stage> Draft(const Tables& tables, const Controller& controller,
                              const Contacts& contacts, const RolloutOptions& options, Time now);
  absl::StatusOr<const Held*> Hold(int64_t version, const Registry& registry);

  const std::string fleet_;
  Coordinator& coordinator_;
  internal::Order order_;
  std::string waiting_for_;
  // By version.
  std::map<int64_t, Held> models_;
};

}  // namespace driftgate
