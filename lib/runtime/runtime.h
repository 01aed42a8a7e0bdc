#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "lib/adapt/controller.h"
#include "lib/fleet/sensor_monitors.h"
#include "lib/runtime/evidence_source.h"
#include "lib/runtime/tables.h"

namespace driftgate {

// What is left for the caller to do once a step is on disk.
struct Effects {
  // To run, each answered with TrainingEnded.
  std::vector<std::shared_ptr<const TrainingJob>> jobs;
  // To hand to the sensors.
  std::optional<Deployment> deployment;
  std::vector<v1::Event> events;
};

// Steps a controller and carries out its commands. An event and all that follows from it are one
// transaction: if that fails, neither the store nor the controller has changed. The daemon, a
// replay and a study all go through this. Not thread-safe.
class Runtime {
 public:
  // Restores the controller from `store`. Dispatch Started next. Both references must outlive this.
  static absl::StatusOr<Runtime> Open(const ControllerOptions& options,
                                      const RetentionOptions& retention, Store& store,
                                      EvidenceSource& source);

  // What `first` writes is part of the event's transaction.
  absl::StatusOr<Effects> Dispatch(Event event, Time now,
                                   const std::function<absl::Status(Tables&)>& first = nullptr);

  // Several events in turn, as one transaction.
  absl::StatusOr<Effects> DispatchAll(std::vector<Event> events, Time now,
                                      const std::function<absl::Status(Tables&)>& first,
                                      Durability durability);

  // Takes a window of a fleet's sensor, and syncs it. Fails with AlreadyExists, and changes
  // nothing, if it has been taken before; a run's windows must therefore come in order.
  absl::StatusOr<Effects> Receive(internal::Window window, Time now);

  // Lets `change` store or retract labels, and then the controller act on them.
  absl::StatusOr<Effects> Relabel(const std::function<absl::Status(Tables&)>& change, Time now);

  // Does the pruning that is too slow for every step; see PruneThoroughly.
  absl::Status Prune(Time now);

  // `observer` is shown the outcome of each step as it commits, before a reader of the store can
  // see the step.
  using Observer = std::function<void(const Controller&, const Effects&)>;
  void Observe(Observer observer) { observer_ = std::move(observer); }

  const Controller& controller() const { return controller_; }
  const SensorMonitors& sensor_monitors() const { return sensor_monitors_; }

 private:
  Runtime(Controller controller, const RetentionOptions& retention, Store& store,
          EvidenceSource& source)
      : controller_(std::move(controller)),
        retention_(retention),
        store_(&store),
        source_(&source) {}

  // `make` runs in the transaction.
  absl::StatusOr<Effects> Run(
      const std::function<absl::StatusOr<std::vector<Event>>(Tables&)>& make, Time now,
      Durability durability);

  Controller controller_;
  SensorMonitors sensor_monitors_;
  RetentionOptions retention_;
  Store* store_;
  EvidenceSource* source_;
  Observer observer_;
};

}  // namespace driftgate
