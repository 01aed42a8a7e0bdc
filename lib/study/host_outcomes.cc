#include "lib/study/host_outcomes.h"

#include <algorithm>

namespace driftgate {

void HostOutcomes::Add(const FlowRecord& record, bool alert) {
  const std::optional<Connection> flow =
      IsKnown(record.label) ? Connection::Of(record, home_) : std::nullopt;
  if (!flow || flow->direction == Direction::kTransit) return;
  Host& host = hosts_[flow->host()];
  // A host that is attacked is not thereby a suspect.
  if (record.label != v1::LABEL_ATTACK || flow->inbound()) return;
  host.first_attack =
      host.attack_flows++ == 0 ? flow->start : std::min(host.first_attack, flow->start);
  host.alerts += alert ? 1 : 0;
}

std::vector<HostOutcomes::Host> HostOutcomes::Attackers(
    std::span<const v1::Incident> incidents) const {
  std::vector<Host> attackers;
  for (const auto& [address, counted] : hosts_) {
    if (counted.attack_flows == 0) continue;
    Host& host = attackers.emplace_back(counted);
    host.address = address.ToString();
    for (const v1::Incident& incident : incidents) {
      if (incident.host() != host.address || !incident.has_raised()) continue;
      const Duration wait = std::max(FromProto(incident.raised()) - host.first_attack, Duration());
      host.time_to_detection = std::min(host.time_to_detection.value_or(wait), wait);
    }
  }
  return attackers;
}

int64_t HostOutcomes::FalseIncidents(std::span<const v1::Incident> incidents) const {
  return std::ranges::count_if(incidents, [&](const v1::Incident& incident) {
    const auto host = hosts_.find(IpAddress::Parse(incident.host()).value_or(IpAddress()));
    return incident.has_raised() && host != hosts_.end() && host->second.attack_flows == 0;
  });
}

}  // namespace driftgate
