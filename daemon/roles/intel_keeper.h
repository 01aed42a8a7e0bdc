#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "daemon/roles/coordinator.h"
#include "lib/intel/directory.h"
#include "lib/sensor/sensor.h"

namespace driftgate {

// Reads `network.assets` and `network.owners`, and logs what it passes over.
absl::StatusOr<std::shared_ptr<const Directory>> LoadDirectory(const DetectionOptions& options);

// Keeps the sensor's indicators as the store has them, and holds the directory. Thread-safe.
class IntelKeeper {
 public:
  // Both references must outlive it.
  IntelKeeper(std::vector<std::string> home, Coordinator& coordinator, Sensor& sensor)
      : home_(std::move(home)), coordinator_(coordinator), sensor_(sensor) {}

  // Ends the lists whose time is up, and puts the others in force.
  absl::Status Enforce(Time now);
  // To be called about once a second.
  void Tick(Time now);

  void SetDirectory(std::shared_ptr<const Directory> directory);
  std::shared_ptr<const Directory> directory() const;
  const std::vector<std::string>& home() const { return home_; }

 private:
  const std::vector<std::string> home_;
  Coordinator& coordinator_;
  Sensor& sensor_;

  // Held while lists are put in force, so that the last that were stored hold.
  std::mutex enforcing_;
  std::vector<std::string> digests_;
  // For Tick's thread.
  std::string last_error_;

  mutable std::mutex mutex_;
  std::shared_ptr<const Directory> directory_ = std::make_shared<const Directory>();
};

}  // namespace driftgate
