// A fleet's lists of indicators travel as its bundles do: the signed order has their digests, and
// the bucket has them in parts.
#pragma once

#include <map>
#include <string>

#include "daemon/roles/coordinator.h"
#include "lib/fleet/nats.h"

namespace driftgate {

// For the coordinator.
void NameIndicators(const Tables& tables, internal::Order& order);
// Does nothing if the list has been ended or replaced since, as a new order is then on its way.
absl::Status UploadIndicators(const NatsBucket& bucket, const std::string& sha256,
                              Coordinator& coordinator);

// Makes a sensor's stored lists those of a verified order, from where IntelKeeper puts them in
// force. Each old list holds until its successor is whole. Fails as ContinueDownload does;
// `downloads` has what has come so far, by digest.
absl::Status FollowIndicators(const internal::Order& order, const NatsBucket& bucket,
                              Coordinator& keeper, std::map<std::string, std::string>& downloads);

}  // namespace driftgate
