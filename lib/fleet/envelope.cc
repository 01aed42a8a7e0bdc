#include "lib/fleet/envelope.h"

#include <cmath>

#include "lib/activity/hour_tally.h"
#include "lib/base/codec.h"
#include "lib/base/random.h"
#include "lib/base/text.h"
#include "lib/detect/activity_features.h"
#include "lib/detect/detector.h"
#include "lib/fleet/names.h"
#include "lib/fleet/nats.h"
#include "lib/flow/batch.h"
#include "lib/flow/window.h"

namespace driftgate {
namespace {

// Format 2 is findings with reports or history, which a reader of format 1 would pass over in
// silence.
constexpr uint32_t kEnvelopeFormat = 2;
// Of a finding as a whole.
constexpr size_t kMaxFindingBytes = 4096;
constexpr size_t kMaxUnpackedBytes = 16 << 20;
// Leaves room for the largest alert, and for Zstandard to gain nothing.
constexpr size_t kFindingsBytes = kMaxNatsMessageBytes * 3 / 4;
// So that the product of two counts, and the sum of all, cannot overflow.
constexpr int64_t kMaxCount = int64_t{1} << 31;
constexpr int64_t kMaxFlowNumber = int64_t{1} << 60;

std::string Pack(const google::protobuf::Message& message, uint32_t format = 1) {
  internal::StreamEnvelope envelope;
  envelope.set_format_version(format);
  envelope.set_payload(Compress(message.SerializeAsString()));
  return envelope.SerializeAsString();
}

template <typename Message>
absl::StatusOr<Message> Unpack(std::string_view bytes, const std::string& sensor) {
  internal::StreamEnvelope envelope;
  if (!envelope.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())))
    return InvalidArgument("it is damaged");
  if (envelope.format_version() > kEnvelopeFormat) {
    return InvalidArgument("it has format {} and this release reads up to {}; upgrade driftgate",
                           envelope.format_version(), kEnvelopeFormat);
  }
  const absl::StatusOr<std::string> payload = Decompress(envelope.payload(), kMaxUnpackedBytes);
  Message message;
  if (!payload.ok() || !message.ParseFromString(*payload)) return InvalidArgument("it is damaged");
  if (!IsRunOf(message.run(), sensor))
    return InvalidArgument("its run, {}, is not this sensor's", Quote(message.run()));
  return message;
}

// False once every sample is down to one flow.
bool HalveSamples(internal::Window& window, Random& random) {
  bool shrank = false;
  for (internal::Sample& sample : *window.mutable_samples()) {
    const int size = sample.flows_size();
    random.Shuffle(*sample.mutable_flows());
    sample.mutable_flows()->DeleteSubrange(size - size / 2, size / 2);
    shrank = shrank || size > 1;
  }
  return shrank;
}

bool IsTime(const google::protobuf::Timestamp& time) {
  return FromEpochSeconds(static_cast<double>(time.seconds())).has_value();
}

bool IsWithin(int64_t count, int64_t least, int64_t most) {
  return count >= least && count <= most;
}

absl::Status CheckVerdict(const v1::Verdict& verdict, std::string_view run, int64_t first,
                          int64_t last) {
  const std::optional<FlowId> id = FlowId::Parse(verdict.flow_id());
  if (!id || id->run != run || !IsWithin(id->number, first, last))
    return InvalidArgument("the flow {} is not one of its own", Quote(verdict.flow_id()));
  return std::isfinite(verdict.score()) ? absl::OkStatus()
                                        : InvalidArgument("a score is no number");
}

absl::Status CheckCounts(const internal::Window& window) {
  const auto fits = [&](const internal::Sample& sample) {
    return IsWithin(sample.population(), sample.flows_size(), window.flows()) &&
           IsWithin(sample.compared(), 0, window.flows());
  };
  if (!IsWithin(window.first_flow(), 1, kMaxFlowNumber) ||
      !IsWithin(window.flows(), 1, kMaxCount) || !IsWithin(window.alerts(), 0, window.flows()) ||
      !std::ranges::all_of(window.samples(), fits) ||
      SampleOf(window, internal::SAMPLE_KIND_ALL).flows().empty())
    return InvalidArgument("its counts do not add up");
  if (!IsTime(window.start()) || !IsTime(window.end()))
    return InvalidArgument("its times are out of range");
  return absl::OkStatus();
}

absl::Status CheckAlert(v1::Alert& alert, const std::string& run, const std::string& sensor) {
  if (alert.has_verdict()) RETURN_IF_ERROR(CheckVerdict(alert.verdict(), run, 1, kMaxFlowNumber));
  RETURN_IF_ERROR(At("an alert's flow", RecordFromProto(alert.flow()).status()));
  if (!IsTime(alert.start()) || !IsTime(alert.end()))
    return InvalidArgument("an alert's times are out of range");
  alert.set_sensor(sensor);
  alert.clear_label();
  alert.clear_incident();
  alert.mutable_flow()->clear_label();
  return absl::OkStatus();
}

absl::Status CheckReport(internal::Report& report, const std::string& run,
                         const std::string& sensor) {
  v1::Finding& finding = *report.mutable_finding();
  const std::optional<IpAddress> host = IpAddress::Parse(report.host());
  if (!host || (finding.has_peer() && !IpAddress::Parse(finding.peer())))
    return InvalidArgument("a finding's host or peer is not an address");
  ASSIGN_OR_RETURN(const Kind* kind, FindKind(finding.kind()));
  if (!IsWithin(finding.severity(), v1::SEVERITY_INFO, v1::SEVERITY_HIGH) ||
      finding.ByteSizeLong() + report.host_name().size() > kMaxFindingBytes)
    return InvalidArgument("a finding has no severity, or is over {} bytes", kMaxFindingBytes);
  if (!IsTime(report.time()) || !IsTime(finding.first_seen()) || !IsTime(finding.last_seen()))
    return InvalidArgument("a finding's times are out of range");
  report.set_host(host->ToString());
  finding.set_kind(std::string(kind->name));
  finding.set_sensor(sensor);
  return CheckAlert(*report.mutable_example(), run, sensor);
}

absl::Status CheckSample(internal::ActivitySample& sample, const std::string& run) {
  const v1::Activity& activity = sample.activity();
  const auto is_finite = [](float value) { return std::isfinite(value); };
  if (sample.features_size() != kActivityFeatures ||
      !std::ranges::all_of(sample.features(), is_finite) ||
      activity.ByteSizeLong() > kMaxFindingBytes || !IpAddress::Parse(activity.host()) ||
      !IsWithin(activity.flows(), 1, kMaxFlowNumber) ||
      !IsWithin(activity.failed_flows(), 0, kMaxFlowNumber) || activity.bytes_up() < 0 ||
      !IsTime(activity.first_seen()) || !IsTime(activity.last_seen()))
    return InvalidArgument("a sample of an activity is malformed");
  sample.mutable_activity()->clear_answer();
  sample.mutable_example()->mutable_flow()->clear_label();
  RETURN_IF_ERROR(At("a sample's flow", RecordFromProto(sample.example().flow()).status()));
  return CheckVerdict(sample.example().verdict(), run, 1, kMaxFlowNumber);
}

}  // namespace

std::string PackWindow(internal::Window window) {
  Random random(StableHash(window.run()), "thinning", window.first_flow());
  while (window.ByteSizeLong() > kMaxUnpackedBytes && HalveSamples(window, random)) {
  }
  std::string bytes = Pack(window);
  while (bytes.size() > kMaxNatsMessageBytes && HalveSamples(window, random)) bytes = Pack(window);
  return bytes;
}

std::vector<internal::Findings> SplitFindings(internal::Findings findings) {
  std::vector<internal::Findings> parts;
  size_t bytes = kFindingsBytes;
  const auto part_for = [&](const google::protobuf::Message& item) -> internal::Findings& {
    if (bytes >= kFindingsBytes) {
      parts.emplace_back();
      bytes = 0;
    }
    bytes += item.ByteSizeLong();
    return parts.back();
  };
  for (v1::Alert& alert : *findings.mutable_alerts()) part_for(alert).add_alerts()->Swap(&alert);
  for (v1::SignatureHit& hit : *findings.mutable_hits()) part_for(hit).add_hits()->Swap(&hit);
  for (internal::Report& report : *findings.mutable_reports())
    part_for(report).add_reports()->Swap(&report);
  for (internal::ActivitySample& sample : *findings.mutable_samples())
    part_for(sample).add_samples()->Swap(&sample);
  for (internal::HourSummary& summary : *findings.mutable_history()->mutable_summaries())
    part_for(summary).mutable_history()->add_summaries()->Swap(&summary);
  if (const int64_t lost = findings.history().lost_flows(); lost > 0)
    part_for(findings.history()).mutable_history()->set_lost_flows(lost);
  for (size_t i = 0; i < parts.size(); ++i) {
    parts[i].set_run(findings.run());
    parts[i].set_number(findings.number() + static_cast<int64_t>(i));
  }
  return parts;
}

std::string PackFindings(const internal::Findings& findings) {
  return Pack(findings,
              findings.reports().empty() && !findings.has_history() ? 1 : kEnvelopeFormat);
}

absl::StatusOr<internal::Window> UnpackWindow(std::string_view bytes, const std::string& sensor) {
  ASSIGN_OR_RETURN(internal::Window window, Unpack<internal::Window>(bytes, sensor));
  window.set_sensor(sensor);
  RETURN_IF_ERROR(CheckCounts(window));
  RETURN_IF_ERROR(CheckSchema(window.schema()));
  ASSIGN_OR_RETURN(const FeatureOrder order, MatchFeatures(window.schema(), window.schema()));
  FlowBatch checked(window.schema());
  for (internal::Sample& sample : *window.mutable_samples()) {
    for (v1::ScoredFlow& scored : *sample.mutable_flows()) {
      RETURN_IF_ERROR(CheckVerdict(scored.verdict(), window.run(), window.first_flow(),
                                   window.first_flow() + window.flows() - 1));
      checked.Resize(0);
      RETURN_IF_ERROR(At("a flow", checked.Add(scored.flow(), order)));
      scored.mutable_flow()->clear_label();
    }
  }
  return window;
}

absl::StatusOr<internal::Findings> UnpackFindings(std::string_view bytes,
                                                  const std::string& sensor) {
  ASSIGN_OR_RETURN(internal::Findings findings, Unpack<internal::Findings>(bytes, sensor));
  if (findings.number() < 1) return InvalidArgument("it has no number");
  for (v1::Alert& alert : *findings.mutable_alerts()) {
    if (!alert.has_verdict()) return InvalidArgument("an alert has no verdict");
    RETURN_IF_ERROR(CheckAlert(alert, findings.run(), sensor));
  }
  for (internal::Report& report : *findings.mutable_reports())
    RETURN_IF_ERROR(CheckReport(report, findings.run(), sensor));
  for (internal::ActivitySample& sample : *findings.mutable_samples())
    RETURN_IF_ERROR(CheckSample(sample, findings.run()));
  RETURN_IF_ERROR(CheckSummaries(findings.history()));
  return findings;
}

}  // namespace driftgate
