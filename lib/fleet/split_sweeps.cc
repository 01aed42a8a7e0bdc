#include "lib/fleet/split_sweeps.h"

#include "lib/base/text.h"

namespace driftgate {
namespace {

constexpr std::string_view kSweep = "sweep";

StateKey AttemptsOf(const internal::Report& report) {
  return {.client = IpAddress::Parse(report.host()).value_or(IpAddress()),
          .port = static_cast<uint16_t>(report.finding().port()),
          .proto = static_cast<uint8_t>(report.finding().proto())};
}

bool AllFailed(const HourSummary& summary) { return summary.counts.failed == summary.counts.flows; }

// As in a sensor, it is no guess to try an address that was looked up by name.
bool TellsOfSweeps(const HourSummary& summary) {
  const bool from_home =
      summary.direction == Direction::kOutbound || summary.direction == Direction::kInternal;
  return from_home && !summary.peer.empty() && (summary.name.empty() || !AllFailed(summary));
}

FlowRecord AsOneFlow(const HourSummary& summary) {
  return {.src_ip = summary.host,
          .dest_ip = summary.peer,
          .dest_port = summary.port,
          .proto = summary.proto,
          .start = summary.counts.first_seen,
          .end = summary.counts.last_seen,
          .bytes_fwd = summary.counts.bytes_up,
          .bytes_bwd = summary.counts.bytes_down,
          .outcome = AllFailed(summary) ? v1::OUTCOME_UNANSWERED : v1::OUTCOME_ANSWERED,
          .src_local = true,
          .dest_local = summary.direction == Direction::kInternal};
}

}  // namespace

DetectionOptions SplitSweeps::Watching(DetectionOptions options) {
  options.only_kind = kSweep;
  return options;
}

SplitSweeps::SplitSweeps(Sensor& own, const DetectionOptions& options)
    : own_(own), witnesses_(tables_, "sweep_witnesses", options.max_activities / 2) {}

void SplitSweeps::Find(internal::Findings& findings, const std::string& sensor, Time now) {
  for (const internal::Report& report : findings.reports()) {
    if (report.finding().kind() == kSweep) witnesses_.Get(AttemptsOf(report)).found_by_one = true;
  }
  HourTally tally;
  tally.Add(findings.history());
  FlowBatch flows;
  for (const HourSummary& summary : tally.Take()) {
    if (!TellsOfSweeps(summary)) continue;
    flows.record(flows.Add()) = AsOneFlow(summary);
    if (!AllFailed(summary)) continue;
    witnesses_.Get({.client = summary.host, .port = summary.port, .proto = summary.proto})
        .sensors.Add(StableHash(sensor));
  }
  for (internal::Report& report : own_.FindIn(flows, now)) {
    const Witnesses& witnesses = witnesses_.Get(AttemptsOf(report));
    if (witnesses.found_by_one || witnesses.sensors.count() < 2) continue;
    *report.mutable_finding()->mutable_summary() +=
        fmt::format(" {} sensors each saw a part of it.", witnesses.sensors.count());
    report.mutable_example()->clear_verdict();
    *findings.add_reports() = std::move(report);
  }
}

}  // namespace driftgate
