// What on a machine can give flows.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lib/config/settings.h"
#include "lib/doctor/traffic_survey.h"
#include "tools/setup/installation.h"

namespace driftgate {

struct FoundSource {
  // follow.paths or capture.interfaces, and what it would hold.
  std::string key;
  std::string name;
  // "Zeek's log /opt/zeek/logs/current/conn.log".
  std::string words;
};

// The best first: logs that are being written, Zeek's before Suricata's; then older logs; then
// interfaces, mirror ports first. They are likely to see the same traffic, so take only one.
std::vector<FoundSource> FindSources(const Installation& installation, Time now);

// These add some of a source's flows to `survey`, and return how many. An interface is listened to
// for a few seconds.
absl::StatusOr<int64_t> SurveyLog(const std::string& path, const InputOptions& options,
                                  TrafficSurvey& survey);
absl::StatusOr<int64_t> SurveyInterface(const std::string& name, const Settings& settings,
                                        TrafficSurvey& survey);

}  // namespace driftgate
