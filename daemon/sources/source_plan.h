// From the settings to the sources that they name. A new kind of source is one more case here.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "driftgate/v1/source.pb.h"
#include "lib/config/settings.h"
#include "lib/flow/live_source.h"

namespace driftgate {

struct SourcePlan {
  v1::SourceKind kind;
  // As the settings have it.
  std::string name;
  // What its checkpoint is kept under.
  std::string identity;
  // Refuses, with InvalidArgument, a schema that the source cannot give.
  std::function<absl::StatusOr<std::unique_ptr<LiveSource>>(
      const v1::FeatureSchema& schema, std::string_view checkpoint, ReadReport& report)>
      open;
  // For a source whose input can move away before it is first read: the checkpoint to begin with.
  std::function<std::string()> first_checkpoint = nullptr;
};

// Opens nothing, but refuses settings that could never work.
absl::StatusOr<std::vector<SourcePlan>> PlanSources(const Settings& settings);

// For a daemon that has no model yet: the richest features that all of its sources can give.
absl::StatusOr<v1::FeatureSchema> FirstSchema(const Settings& settings);

// Whether the interfaces and the collector can give `schema`. A log's features show only once it
// is read.
absl::Status CheckSourcesFit(const Settings& settings, const v1::FeatureSchema& schema);

}  // namespace driftgate
