#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lib/detect/detection.h"

namespace driftgate {

// How a replay did on each host that the input's labels show to have attacked.
class HostOutcomes {
 public:
  struct Host {
    std::string address;
    // Of those that it began.
    int64_t attack_flows = 0;
    int64_t alerts = 0;
    Time first_attack;
    // From then until its first incident needed a person. Nothing if none did.
    std::optional<Duration> time_to_detection;
  };

  explicit HostOutcomes(const DetectionOptions& options)
      : home_(HomeNetworks::Parse(options.home).value()) {}

  void Add(const FlowRecord& record, bool alert);

  // By address.
  std::vector<Host> Attackers(std::span<const v1::Incident> incidents) const;
  // Incidents that needed a person, on hosts whose labelled flows are all benign.
  int64_t FalseIncidents(std::span<const v1::Incident> incidents) const;

 private:
  HomeNetworks home_;
  // Every home host that has a labelled flow.
  std::map<IpAddress, Host> hosts_;
};

}  // namespace driftgate
