#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "daemon/outputs/outputs.h"
#include "daemon/roles/coordinator.h"
#include "lib/incident/tracker.h"

namespace driftgate {

// Gives the incident tracker its store and its outputs. Alerts are stored first, and each output
// then reads them from where it left off: after a crash one may be written twice, with the same id,
// but none is missed. Thread-safe.
class IncidentKeeper {
 public:
  // Both references must outlive it.
  static absl::StatusOr<std::unique_ptr<IncidentKeeper>> Start(const IncidentOptions& options,
                                                               Coordinator& coordinator,
                                                               Outputs& outputs);
  // Gives the outputs a moment to catch up.
  ~IncidentKeeper();

  // Runs a writer as part of a transaction.
  using Transaction = std::function<absl::Status(const Coordinator::Writer&)>;
  // Takes the findings' reports and alerts. If the store fails, alerts are written all the same,
  // without ids, unless the findings will come again.
  absl::Status Add(const internal::Findings& findings, const Transaction& transaction,
                   bool comes_again);
  // A fleet's sensor has sent these. See Coordinator::Receive.
  absl::Status Receive(internal::Findings& findings, const std::string& sensor);

  absl::StatusOr<v1::Incident> Act(int64_t id, const IncidentAction& action);

  Outputs& outputs() { return outputs_; }
  // Call it after the outputs have been configured anew.
  void Configure(const IncidentOptions& options);
  // To be called about once a second.
  void Tick(Time now);

  // Since it was made.
  int64_t alerts() const { return alerts_; }

 private:
  IncidentKeeper(IncidentTracker tracker, Coordinator& coordinator, Outputs& outputs)
      : coordinator_(coordinator), outputs_(outputs), tracker_(std::move(tracker)) {}

  // These need `mutex_`.
  void StoreChanges(Tables& tables) const;
  void FeedOutputs();
  void StorePlaces();

  Coordinator& coordinator_;
  Outputs& outputs_;
  std::atomic<int64_t> alerts_ = 0;

  // Guards all that follows.
  std::mutex mutex_;
  IncidentTracker tracker_;
  Time expired_;
  int64_t last_alert_ = 0;
  // As they are stored.
  std::map<std::string, int64_t> places_;
};

}  // namespace driftgate
