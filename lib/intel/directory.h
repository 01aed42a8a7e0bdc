#pragma once

#include <memory>
#include <string>
#include <vector>

#include "driftgate/v1/activity.pb.h"
#include "driftgate/v1/incident.pb.h"
#include "lib/intel/assets.h"
#include "lib/intel/owners.h"

namespace driftgate {

// What the site's files say of addresses.
struct Directory {
  // Either path may be empty. Adds to `warnings` what was passed over.
  static absl::StatusOr<std::shared_ptr<const Directory>> Load(const std::string& assets_path,
                                                               const std::string& owners_path,
                                                               std::vector<std::string>& warnings);

  // These set `peer_owner` and, of an activity, `host_name`, where they are known.
  void Describe(v1::Finding& finding) const;
  void Describe(v1::Activity& activity) const;

  Assets assets;
  Owners owners;
};

}  // namespace driftgate
