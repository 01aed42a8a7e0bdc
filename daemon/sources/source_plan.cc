#include "daemon/sources/source_plan.h"

#include <filesystem>
#include <set>

#include <absl/strings/numbers.h>

#include "daemon/sources/partition_source.h"
#include "daemon/sources/source_health.h"
#include "lib/base/text.h"
#include "lib/capture/capture_source.h"
#include "lib/fleet/names.h"
#include "lib/fleet/published_flows.h"
#include "lib/ingest/follow/follow.h"
#include "lib/ingest/formats/netflow/collector.h"

namespace driftgate {
namespace {

using OpenedSource = absl::StatusOr<std::unique_ptr<LiveSource>>;

// Each has a thread.
constexpr size_t kMaxSources = 64;

SourcePlan PlanInterface(const std::string& name, const InterfaceOptions& interface,
                         const InputOptions& input) {
  const auto open = [=](const v1::FeatureSchema& schema, std::string_view,
                        ReadReport& report) -> OpenedSource {
    ASSIGN_OR_RETURN(const FeatureSet* features,
                     ChooseFeatureSet(input, &schema, /*sees_packets=*/true));
    ASSIGN_OR_RETURN(auto source, OpenInterface(name, interface, *features,
                                                {input.meter, input.sightings}, report));
    if (const auto warning = OtherTimeoutsWarning(schema, input.meter))
      report.warnings.push_back(*warning);
    return source;
  };
  return {v1::SOURCE_KIND_CAPTURE, name, name, open};
}

SourcePlan PlanFollower(const std::string& path, const InputOptions& input) {
  const auto open = [=](const v1::FeatureSchema& schema, std::string_view checkpoint,
                        ReadReport& report) {
    return Follow(path, input, schema, checkpoint, report);
  };
  // The same for "logs", "./logs" and "logs/".
  std::error_code no_working_directory;
  const auto whole = std::filesystem::absolute(path + "/", no_working_directory).lexically_normal();
  return {v1::SOURCE_KIND_FOLLOW, path, whole.parent_path(), open,
          [path] { return FirstFollowCheckpoint(path, WallTime()); }};
}

SourcePlan PlanCollector(const CollectorOptions& collector, const InputOptions& input) {
  const auto open = [=](const v1::FeatureSchema& schema, std::string_view checkpoint,
                        ReadReport& report) -> OpenedSource {
    RETURN_IF_ERROR(ChooseFeatureSet(input, &schema, /*sees_packets=*/false).status());
    return ExportCollector::Open(collector, checkpoint, report);
  };
  // Templates belong to exporters, so they outlast a change of address.
  return {v1::SOURCE_KIND_NETFLOW, collector.listen, "", open};
}

absl::StatusOr<SourcePlan> PlanPartition(const std::string& number, const FleetOptions& fleet) {
  if (fleet.role() != v1::DAEMON_ROLE_SENSOR)
    return InvalidArgument("fleet.flow_partitions is for the role sensor");
  int partition = 0;
  if (!absl::SimpleAtoi(number, &partition) || partition < 0 || partition >= kMaxFlowPartitions) {
    return InvalidArgument("fleet.flow_partitions: {} is not a number from 0 to {}", Quote(number),
                           kMaxFlowPartitions - 1);
  }
  const auto open = [=](const v1::FeatureSchema& schema, std::string_view checkpoint,
                        ReadReport& report) -> OpenedSource {
    return OpenPartition(fleet, partition, schema, checkpoint, report);
  };
  const std::string subject = FleetNames(fleet.name).FlowSubject(std::to_string(partition));
  return SourcePlan{v1::SOURCE_KIND_NATS, subject, subject, open};
}

}  // namespace

absl::StatusOr<std::vector<SourcePlan>> PlanSources(const Settings& settings) {
  const SourceOptions& sources = settings.sources;
  if (sources.interfaces.size() + sources.follow_paths.size() > kMaxSources) {
    return InvalidArgument(
        "capture.interfaces and follow.paths name over {} sources; a folder counts as one",
        kMaxSources);
  }
  std::vector<SourcePlan> plans;
  if (!sources.interfaces.empty()) RETURN_IF_ERROR(CheckFilter(sources.capture.filter));
  for (const std::string& name : sources.interfaces)
    plans.push_back(PlanInterface(name, sources.capture, settings.input));
  for (const std::string& path : sources.follow_paths)
    plans.push_back(PlanFollower(path, settings.input));
  if (!sources.netflow.listen.empty()) {
    RETURN_IF_ERROR(CheckCollectorOptions(sources.netflow));
    plans.push_back(PlanCollector(sources.netflow, settings.input));
  }
  for (const std::string& number : settings.fleet.flow_partitions) {
    ASSIGN_OR_RETURN(plans.emplace_back(), PlanPartition(number, settings.fleet));
  }

  std::set<std::pair<v1::SourceKind, std::string>> seen;
  for (const SourcePlan& plan : plans) {
    if (plan.name.empty())
      return InvalidArgument("capture.interfaces or follow.paths has an empty entry; remove it");
    if (!seen.emplace(plan.kind, plan.identity).second) {
      return InvalidArgument("source {} is named twice, and its flows would count twice",
                             SourceLabel(plan.kind, plan.name));
    }
  }
  return plans;
}

absl::StatusOr<v1::FeatureSchema> FirstSchema(const Settings& settings) {
  const bool sees_packets = settings.sources.follow_paths.empty() &&
                            settings.sources.netflow.listen.empty() &&
                            settings.fleet.flow_partitions.empty();
  ASSIGN_OR_RETURN(const FeatureSet* set, ChooseFeatureSet(settings.input, nullptr, sees_packets));
  return set->Schema();
}

absl::Status CheckSourcesFit(const Settings& settings, const v1::FeatureSchema& schema) {
  const auto fits = [&](std::string_view key, bool sees_packets) {
    return At(key, ChooseFeatureSet(settings.input, &schema, sees_packets).status());
  };
  if (!settings.sources.interfaces.empty()) RETURN_IF_ERROR(fits("capture.interfaces", true));
  return settings.sources.netflow.listen.empty() ? absl::OkStatus() : fits("netflow.listen", false);
}

}  // namespace driftgate
