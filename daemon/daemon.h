#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "daemon/access/access.h"
#include "daemon/outputs/outputs.h"
#include "daemon/roles/checkpointer.h"
#include "daemon/roles/checkup.h"
#include "daemon/roles/incident_keeper.h"
#include "daemon/sources/sources.h"
#include "lib/base/file.h"

namespace driftgate {

struct ApiAddresses;
class CoordinatorLink;
class HistoryKeeper;
class IntelKeeper;
class LearnerKeeper;
class Lease;
class Listeners;
class SensorLink;

// Refuses settings that a daemon would refuse, or under which it would refuse a source. It opens
// neither the state directory nor any source.
absl::Status CheckSettings(const Settings& settings);

// A running driftgate: the locks, the two halves, the sources, the outputs and the API. In a fleet
// one half has the work, and a link to NATS stands in for the other. Tick and Reload are for one
// thread, which is not the coordinator's: the sensor may be waiting for that.
class Daemon {
 public:
  // It is serving when this returns.
  static absl::StatusOr<std::unique_ptr<Daemon>> Start(const Settings& settings);
  // Gives calls a moment to end, drains the sources, stores what came of their flows, then stops.
  ~Daemon();

  // Of the Unix socket.
  const std::string& address() const { return address_; }
  Coordinator& coordinator() { return *coordinator_; }
  Sensor& sensor() { return sensor_; }
  absl::StatusOr<v1::DaemonStatus> Status();
  // In one line.
  std::string Summary();
  // Fails if a client could not connect now.
  absl::Status CheckListeners();

  // To be called about once a second.
  void Tick(Time now);

  // Applies the settings that can change while it runs, and logs the others that differ. If it
  // fails, none has changed.
  absl::Status Reload(const Settings& next);

 private:
  explicit Daemon(Settings settings);

  absl::Status Lock(const std::string& socket_path);
  absl::Status StartHalves();
  absl::Status StartServing(const ApiAddresses& addresses, std::vector<SourcePlan> plans);
  void Configure();
  void OfferFirstSchema();
  // Goes on from the sensor's last checkpoint.
  absl::Status StartCheckpoints();
  absl::Status Keep(Checkpoint& checkpoint, Durability durability);

  // Those in force.
  Settings settings_;
  const std::string store_path_;
  const v1::DaemonRole role_;
  std::string address_;
  // The features of the sources, if there was no model to name any.
  std::optional<v1::FeatureSchema> first_schema_;
  // What the store had counted at the start.
  int64_t flows_before_ = 0;
  int64_t alerts_before_ = 0;
  std::mutex mutex_;
  // Guarded by `mutex_`.
  std::string grpc_address_;
  std::string http_address_;
  std::vector<std::string> needs_restart_;
  Checkup checkup_;

  // Each of these is destroyed before those that it needs.
  File state_lock_;
  File socket_lock_;
  Outputs outputs_;
  Access access_;
  Sensor sensor_;
  // Null but in a fleet's coordinator, as is `coordinator_link_`.
  std::unique_ptr<Lease> lease_;
  std::unique_ptr<Coordinator> coordinator_;
  std::unique_ptr<IncidentKeeper> incidents_;
  std::unique_ptr<IntelKeeper> intel_;
  // These two are null in a fleet's sensor.
  std::unique_ptr<LearnerKeeper> learner_;
  std::unique_ptr<HistoryKeeper> history_;
  std::unique_ptr<CoordinatorLink> coordinator_link_;
  // Null but in a fleet's sensor.
  std::unique_ptr<SensorLink> sensor_link_;
  // Null in a fleet's coordinator.
  std::unique_ptr<Checkpointer> checkpointer_;
  std::unique_ptr<Sources> sources_;
  std::unique_ptr<Listeners> listeners_;
};

}  // namespace driftgate
