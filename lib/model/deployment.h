#pragma once

#include <cstdint>

#include <vector>

#include "lib/model/model.h"

namespace driftgate {

// A model and the number that the registry gave it.
struct VersionedModel {
  int64_t version = 0;
  ModelPtr model;

  explicit operator bool() const { return model != nullptr; }
};

// What the coordinator hands to sensors. A batch takes it once, so each verdict names one model.
struct Deployment {
  // Empty while there is no model.
  VersionedModel incumbent;
  // Scored beside it, to find the flows on which they differ. They raise no alert.
  std::vector<VersionedModel> shadows;
};

}  // namespace driftgate
