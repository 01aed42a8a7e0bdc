#pragma once

#include <functional>
#include <memory>

#include "lib/flow/live_source.h"

namespace driftgate {

// Opens one share of a source, which counts what it leaves out in the report.
using OpenShare = std::function<absl::StatusOr<std::unique_ptr<LiveSource>>(ReadReport&)>;

// One source of several, each of which is polled on a thread of its own. It fails while any of them
// does. They must need no checkpoint. `report` must outlive it.
absl::StatusOr<std::unique_ptr<LiveSource>> OpenFanout(int shares, const OpenShare& open,
                                                       const v1::FeatureSchema& schema,
                                                       ReadReport& report);

}  // namespace driftgate
