#include "lib/fleet/published_flows.h"

#include <algorithm>

#include <absl/strings/str_split.h>
#include <google/protobuf/util/json_util.h>

#include "driftgate/v1/flow_service.pb.h"
#include "lib/base/text.h"
#include "lib/flow/feature_sets.h"

namespace driftgate {
namespace {

void Skip(std::string_view reason, const std::string& why, ReadReport& report) {
  if (report.skipped.Add(reason))
    report.warnings.push_back(fmt::format("{}: {}", reason, Printable(why)));
}

void ParseLines(std::string_view text, v1::ScoreFlowsRequest& request, ReadReport& report) {
  google::protobuf::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  for (const absl::string_view line :
       absl::StrSplit(absl::string_view(text.data(), text.size()), '\n', absl::SkipWhitespace())) {
    const auto parsed = google::protobuf::util::JsonStringToMessage({line.data(), line.size()},
                                                                    request.add_flows(), options);
    if (parsed.ok()) continue;
    request.mutable_flows()->RemoveLast();
    Skip("bad_flow", "a line is no flow in JSON: " + Quote({line.data(), line.size()}), report);
  }
}

absl::Status AddByCounters(const v1::Flow& flow, const FeatureSet& features, FlowBatch& batch) {
  if (flow.source_id().size() > kMaxTextBytes)
    return InvalidArgument("the source id is over the limit of {} bytes", kMaxTextBytes);
  ASSIGN_OR_RETURN(FlowRecord record, RecordFromProto(flow));
  if (record.src_ip.empty() || record.dest_ip.empty() || !record.proto || !record.start ||
      !record.end || !record.packets_fwd || !record.packets_bwd || !record.bytes_fwd ||
      !record.bytes_bwd) {
    return InvalidArgument(
        "{} needs src_ip, dest_ip, proto, start, end, and packets and bytes each way",
        features.name);
  }
  const size_t row = batch.Add();
  features.Compute(record, {}, batch.numbers(row));
  batch.record(row) = std::move(record);
  return absl::OkStatus();
}

}  // namespace

std::string HostToken(const IpAddress& host) {
  std::string token = host.ToString();
  std::ranges::replace(token, '.', '-');
  return token;
}

int PartitionOf(std::string_view token, int partitions) {
  uint32_t hash = 0x811c9dc5;  // 32-bit FNV-1a
  for (const char byte : token) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x01000193;
  return static_cast<int>(hash % static_cast<uint32_t>(partitions));
}

void ReadPublishedFlows(std::string_view message, const v1::FeatureSchema& schema, FlowBatch& batch,
                        ReadReport& report) {
  v1::ScoreFlowsRequest request;
  if (message.starts_with('{')) {
    ParseLines(message, request, report);
  } else if (!request.ParseFromArray(message.data(), static_cast<int>(message.size()))) {
    return Skip("bad_message", "it is no ScoreFlowsRequest, and does not begin with '{'", report);
  }
  const FeatureSet* set = FindFeatureSet(schema.feature_set()).value_or(nullptr);
  const bool by_counters = set != nullptr && !set->has_packets;
  const absl::StatusOr<FeatureOrder> order = MatchFeatures(request.schema(), schema);
  int sighting = 0;
  const auto note_sightings = [&](uint32_t before_flow) {
    for (; sighting < request.sightings_size() &&
           request.sightings(sighting).before_flow() <= before_flow;
         ++sighting) {
      if (absl::StatusOr<Sighting> seen = SightingFromProto(request.sightings(sighting));
          seen.ok()) {
        batch.Note(std::move(seen->what));
      } else {
        Skip("bad_sighting", MessageOf(seen.status()), report);
      }
    }
  };
  uint32_t flows = 0;
  for (const v1::Flow& flow : request.flows()) {
    note_sightings(flows++);
    if (!by_counters && !order.ok()) {
      Skip("wrong_features", MessageOf(order.status()), report);
    } else if (const absl::Status added =
                   by_counters ? AddByCounters(flow, *set, batch) : batch.Add(flow, *order);
               !added.ok()) {
      Skip("bad_flow", MessageOf(added), report);
    }
  }
  note_sightings(UINT32_MAX);
}

}  // namespace driftgate
