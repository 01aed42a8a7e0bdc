#include "lib/activity/hour_tally.h"

#include <utility>

#include <absl/strings/ascii.h>

namespace driftgate {
namespace {

// A flow that seems to end after the year 9999 has no time that the API could give.
constexpr Time kLastSummaryTime = *FromEpochSeconds(253'402'300'799);

Time WithinCalendar(Time time) { return std::clamp(time, Time(), kLastSummaryTime); }

IpAddress AddressOfBytes(const std::string& bytes) {
  if (bytes.empty()) return {};
  return IpAddress({reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()});
}

FlowCounts CountsOfSummary(const internal::HourSummary& summary) {
  return {summary.flows(),
          summary.failed_flows(),
          summary.bytes_up(),
          summary.bytes_down(),
          Time(Duration(summary.first_seen())),
          Time(Duration(summary.last_seen()))};
}

bool IsFlowCount(int64_t count) { return count >= 0 && count <= FlowCounts::kMost; }

absl::Status CheckSummary(const internal::HourSummary& summary) {
  const auto is_address = [](const std::string& bytes) {
    return bytes.size() == 4 || bytes.size() == 16;
  };
  if (!is_address(summary.host()) || !(summary.peer().empty() || is_address(summary.peer())))
    return InvalidArgument("a summary's host or peer is not an address");
  if (summary.port() > UINT16_MAX || summary.proto() > UINT8_MAX ||
      summary.direction() > static_cast<uint32_t>(Direction::kTransit))
    return InvalidArgument("a summary's port, protocol or direction is out of range");
  if (summary.name().size() > 253 || !std::ranges::all_of(summary.name(), absl::ascii_isprint))
    return InvalidArgument("a summary's name is too long, or is not printable ASCII");
  const FlowCounts counts = CountsOfSummary(summary);
  if (counts.flows < std::max<int64_t>(counts.failed, 1) ||
      !std::ranges::all_of(
          std::array{counts.flows, counts.failed, counts.bytes_up, counts.bytes_down}, IsFlowCount))
    return InvalidArgument("a summary's counts do not add up");
  if (counts.first_seen < Time() || counts.last_seen < counts.first_seen ||
      counts.last_seen > kLastSummaryTime)
    return InvalidArgument("a summary's times are out of range");
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckSummaries(const internal::HourSummaries& summaries) {
  if (!IsFlowCount(summaries.lost_flows()))
    return InvalidArgument("its count of lost flows is out of range");
  for (const internal::HourSummary& summary : summaries.summaries())
    RETURN_IF_ERROR(CheckSummary(summary));
  return absl::OkStatus();
}

HourSummary& HourTally::SummaryOf(const Key& key) {
  const auto [place, is_new] = places_.try_emplace(key, summaries_.size());
  if (is_new) summaries_.push_back({.activity = key.activity, .peer = key.peer});
  return summaries_[place->second];
}

void HourTally::Add(const Observation& seen) {
  const Connection& flow = seen.flow;
  const FlowCounts counts{1,
                          flow.failed() ? 1 : 0,
                          flow.bytes_up,
                          flow.bytes_down,
                          WithinCalendar(flow.start),
                          WithinCalendar(flow.end)};
  HourSummary& summary =
      SummaryOf({seen.key.Fingerprint(), seen.folded ? IpAddress() : flow.peer(), counts.hour()});
  if (summary.counts.flows == 0) {
    summary.host = flow.host();
    summary.port = seen.key.port;
    summary.proto = seen.key.proto;
    summary.direction = flow.direction;
    if (!seen.folded && seen.name != nullptr) summary.name = seen.name->text;
  }
  summary.counts.Add(counts);
}

void HourTally::Add(const internal::HourSummaries& summaries) {
  lost_flows_ = std::min(lost_flows_ + summaries.lost_flows(), FlowCounts::kMost);
  for (const internal::HourSummary& message : summaries.summaries()) {
    const FlowCounts counts = CountsOfSummary(message);
    HourSummary& summary =
        SummaryOf({message.activity(), AddressOfBytes(message.peer()), counts.hour()});
    if (summary.counts.flows == 0) {
      summary.host = AddressOfBytes(message.host());
      summary.port = static_cast<uint16_t>(message.port());
      summary.proto = static_cast<uint8_t>(message.proto());
      summary.direction = static_cast<Direction>(message.direction());
      summary.name = message.name();
    }
    summary.counts.Add(counts);
  }
}

void HourTally::Trim(size_t most) {
  for (; summaries_.size() > most; summaries_.pop_back()) {
    const HourSummary& last = summaries_.back();
    places_.erase({last.activity, last.peer, last.counts.hour()});
    lost_flows_ = std::min(lost_flows_ + last.counts.flows, FlowCounts::kMost);
  }
}

std::vector<HourSummary> HourTally::Take() { return std::exchange(*this, {}).summaries_; }

void HourTally::MoveTo(internal::HourSummaries& message) {
  message.set_lost_flows(lost_flows_);
  for (HourSummary& summary : Take()) {
    internal::HourSummary& added = *message.add_summaries();
    added.set_activity(summary.activity);
    added.set_host(summary.host.bytes().data(), summary.host.bytes().size());
    added.set_peer(summary.peer.bytes().data(), summary.peer.bytes().size());
    added.set_port(summary.port);
    added.set_proto(summary.proto);
    if (!summary.name.empty()) added.set_name(std::move(summary.name));
    added.set_direction(static_cast<uint32_t>(summary.direction));
    added.set_flows(summary.counts.flows);
    added.set_failed_flows(summary.counts.failed);
    added.set_bytes_up(summary.counts.bytes_up);
    added.set_bytes_down(summary.counts.bytes_down);
    added.set_first_seen(summary.counts.first_seen.time_since_epoch().count());
    added.set_last_seen(summary.counts.last_seen.time_since_epoch().count());
  }
}

}  // namespace driftgate
