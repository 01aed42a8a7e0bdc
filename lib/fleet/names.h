// A fleet's subjects, streams and buckets. docs/fleet.md lists them, and the permissions in
// deploy/fleet are written in them.
#pragma once

#include <string>
#include <string_view>

#include "lib/base/status.h"
#include "lib/fleet/stream.h"

namespace driftgate {

// Of a fleet or a sensor. It becomes part of subjects, so it may hold no dot or wildcard.
absl::Status CheckFleetName(std::string_view name);

// A sensor's runs begin with its name, so it cannot speak for another's flows.
std::string SensorRun(std::string_view sensor, std::string_view random_run);
bool IsRunOf(std::string_view run, std::string_view sensor);

// Whoever may publish to a subject is the sensor that it ends with.
std::string SensorOfSubject(std::string_view subject);

class FleetNames {
 public:
  static constexpr const char* kAny = "*";
  static constexpr const char* kOrderKey = "deployment";

  explicit FleetNames(std::string fleet) : fleet_(std::move(fleet)) {}

  std::string StreamName(Stream stream) const;
  std::string Subject(Stream stream, std::string_view sensor) const;
  std::string ReportSubject(std::string_view sensor) const;
  // Of the flows that sensors share.
  std::string FlowStream() const { return fleet_ + "_flows"; }
  std::string FlowSubject(const std::string& partition) const {
    return fleet_ + ".flows." + partition;
  }

  // Holds the order and the parts of its bundles.
  std::string Bucket() const { return fleet_; }
  // Holds one key, which lapses unless the coordinator renews it.
  std::string LeaseBucket() const { return fleet_ + "_lease"; }

  // What a client is called, and its replies are addressed to.
  std::string CoordinatorClient() const { return fleet_ + ".coordinator"; }
  std::string PublisherClient() const { return fleet_ + ".publisher"; }
  std::string SensorClient(std::string_view sensor) const;

 private:
  std::string fleet_;
};

}  // namespace driftgate
