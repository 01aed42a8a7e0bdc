#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "daemon/outputs/destination.h"
#include "daemon/outputs/shapes.h"
#include "lib/config/settings.h"

namespace driftgate {

// One output, as the settings describe it.
struct OutputPlan {
  bool is_for_alerts() const { return name.starts_with("alerts"); }
  bool is_remote() const { return name.find('#') != std::string::npos; }

  // Its place is stored under this: the setting and, for one of a list, "#" and a hash of its URL.
  std::string key;
  // The setting and, for one of a list, "#" and its position from 1.
  std::string name;
  // Holds no secret.
  std::string path;
  // If this changes, the output is made anew.
  std::string setting;
  v1::Severity least = v1::SEVERITY_UNSPECIFIED;
  std::function<std::unique_ptr<Destination>()> connect;
  std::function<std::string(const Announcement&)> shape;
};

std::vector<OutputPlan> PlanOutputs(const ServiceOptions& options);

// Without a slash at the end. Empty if the settings do not say how a browser reaches the console.
std::string ConsoleUrl(const ServiceOptions& options);

}  // namespace driftgate
