#include "lib/doctor/source_checks.h"

#include <algorithm>
#include <array>

#include "lib/base/text.h"
#include "lib/detect/wording.h"

namespace driftgate {
namespace {

constexpr Duration kCountInterval = std::chrono::minutes(10);
constexpr auto kDropReasons = std::to_array<std::string_view>({"kernel_drop", "interface_drop"});
// The other reasons are for what a healthy source has too, such as packets that are not IP.
constexpr auto kUnreadableReasons = std::to_array<std::string_view>(
    {"bad_json", "before_header", "line_too_long", "malformed_set", "malformed_template",
     "missing_field", "not_a_number", "not_an_export", "refused_batch", "unreadable_field",
     "wrong_column_count"});

int64_t SumOfReasons(const google::protobuf::RepeatedPtrField<v1::ReasonCount>& counts,
                     std::span<const std::string_view> reasons) {
  int64_t sum = 0;
  for (const v1::ReasonCount& entry : counts) {
    if (std::ranges::count(reasons, entry.reason()) > 0) sum += entry.count();
  }
  return sum;
}

std::string AdviceOnSilence(const v1::SourceStatus& source) {
  const auto skipped = [&](std::string_view reason) {
    return SumOfReasons(source.skipped(), std::array{reason}) > 0 && source.flows() == 0;
  };
  if (skipped("not_a_flow_event")) return "Add `flow` to the types of Suricata's eve-log.";
  if (skipped("exporter_not_allowed"))
    return "Exports arrive, but are refused: add their sender to netflow.exporters.";
  if (skipped("set_without_template"))
    return "Records arrive without their template: let the exporter send templates every minute.";
  switch (source.kind()) {
    case v1::SOURCE_KIND_FOLLOW:
      return "Check that Zeek or Suricata runs, and writes its conn.log or eve.json there.";
    case v1::SOURCE_KIND_CAPTURE:
      return "Check that the switch mirrors traffic to it, and that capture.filter lets that pass.";
    case v1::SOURCE_KIND_NETFLOW:
      return "Check that the exporters send to this address, and that no firewall drops the UDP.";
    default:
      return "Check the program that sends the flows.";
  }
}

std::string AdviceOnFailure(const v1::SourceStatus& source) {
  if (source.state() == v1::SOURCE_STATE_REFUSED)
    return "Name a source that fits in the configuration, and restart the daemon.";
  switch (source.kind()) {
    case v1::SOURCE_KIND_CAPTURE:
      return "Check its name and link with `ip link`. Capturing needs CAP_NET_RAW, which `sudo "
             "driftgate init` grants.";
    case v1::SOURCE_KIND_NETFLOW:
      return "Give netflow.listen an address of this machine that no other program uses.";
    default:
      return "Mend that; the daemon tries again by itself.";
  }
}

void CheckSourceState(const v1::SourceStatus& source, const std::string& words,
                      Problems& problems) {
  if (source.state() == v1::SOURCE_STATE_SILENT) {
    problems.Add(cause::kSilentSource, source.name(),
                 fmt::format("{} has given {}.", words, source.problem()),
                 AdviceOnSilence(source) + " If it is just quiet, raise sources.silent_seconds.");
  } else if (source.state() == v1::SOURCE_STATE_FAILING ||
             source.state() == v1::SOURCE_STATE_REFUSED) {
    problems.Add(cause::kFailingSource, source.name(),
                 fmt::format("{} cannot be used: {}.", words, source.problem()),
                 AdviceOnFailure(source));
  }
}

}  // namespace

std::string SourceWords(v1::SourceKind kind, const std::string& name) {
  switch (kind) {
    case v1::SOURCE_KIND_CAPTURE:
      return "The interface " + name;
    case v1::SOURCE_KIND_NETFLOW:
      return "The collector at " + name;
    case v1::SOURCE_KIND_GRPC:
      return "The gRPC API";
    default:
      return "The source " + name;
  }
}

SourceChecks::Counts SourceChecks::Counts::Of(const v1::SourceStatus& source) {
  return {
      .flows = source.flows(),
      .dropped = SumOfReasons(source.skipped(), kDropReasons),
      .unreadable = SumOfReasons(source.skipped(), kUnreadableReasons),
      .sampled = SumOfReasons(source.adjusted(), std::array{std::string_view("sampled_record")})};
}

void SourceChecks::Tick(const v1::SourceStatus& source, Time now) {
  if (!marked_at_) marked_at_ = now;
  if (std::chrono::abs(now - *marked_at_) < kCountInterval) return;
  earlier_ = std::exchange(later_, Counts::Of(source));
  marked_at_ = now;
}

void SourceChecks::Check(const v1::SourceStatus& source, Problems& problems) const {
  const std::string words = SourceWords(source.kind(), source.name());
  // A path that cannot be read explains the silence.
  if (source.name().empty() || !problems.Concern(source.name()))
    CheckSourceState(source, words, problems);

  const Counts counts = Counts::Of(source);
  const int64_t flows = counts.flows - earlier_.flows;
  const auto matters = [&](int64_t count, int64_t least) {
    return count >= least && count > flows / 10;
  };
  if (const int64_t dropped = counts.dropped - earlier_.dropped; matters(dropped, 100)) {
    problems.Add(cause::kDroppedPackets, source.name(),
                 fmt::format("{} has lately lost {} that came faster than they were read.", words,
                             CountWords(dropped, "packet")),
                 source.kind() == v1::SOURCE_KIND_NETFLOW
                     ? "Raise the sysctl net.core.rmem_max to 16777216, and restart the daemon."
                     : "Raise capture.buffer_megabytes, or narrow capture.filter.");
  }
  if (const int64_t skipped = counts.unreadable - earlier_.unreadable; matters(skipped, 10)) {
    problems.Add(cause::kUnreadableInput, source.name(),
                 fmt::format("{} has lately had {} that could not be read, beside {}.", words,
                             CountWords(skipped, "record"), CountWords(flows, "flow")),
                 "`driftgate status` ends with the first of them and the reason. Mend the program "
                 "that writes them.");
  }
  if (matters(counts.sampled - earlier_.sampled, 1)) {
    problems.Add(cause::kSampledTraffic, source.name(),
                 words +
                     " gets only a sample of the packets. Scans and floods still show, but "
                     "beacons, password guessing and long connections may be missed.",
                 "Turn sampling off at the exporter. If you cannot, add \"sampled-traffic\" to "
                 "problems.ignore.");
  }
  traffic_.Check(source.name(), words, counts.sampled > 0, problems);
}

}  // namespace driftgate
