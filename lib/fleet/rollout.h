// Who gets a new incumbent when. The gate has judged the model; canaries show that sensors can take
// it and stay up, and give probation its first evidence before the whole network depends on it.
#pragma once

#include <string>
#include <vector>

#include "driftgate/internal/fleet.pb.h"
#include "lib/fleet/options.h"
#include "lib/fleet/roster.h"

namespace driftgate {

struct Stage {
  // Only its deployments and canaries are set.
  internal::Order order;
  // Why the other sensors do not have the incumbent yet. Empty if they do.
  std::string waiting_for;
};

// The stage that follows the `last` order, for a controller that wants `wanted` served. A first
// model, and one of a lower version as in a rollback, go to all at once. Any other goes to the
// canaries, and on once none of them refuses it and more than half have scored flows with it for
// the soak.
Stage NextStage(const internal::Order& last, const internal::Deployment& wanted,
                const Contacts& contacts, const RolloutOptions& options, Time now);

// What `order` has this sensor score with.
const internal::Deployment& DeploymentFor(const internal::Order& order, const std::string& sensor);

// The incumbent, and then the shadows. Empty if there is no incumbent.
std::vector<int64_t> VersionsOf(const internal::Deployment& deployment);

}  // namespace driftgate
