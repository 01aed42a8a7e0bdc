#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <string>

#include "daemon/fleet/worker.h"
#include "daemon/roles/coordinator.h"
#include "lib/fleet/names.h"

namespace driftgate {

// Carries a sensor's windows and findings to their streams. Each goes to the spool first and leaves
// it once NATS has it, so whoever adds one never waits for the network. Thread-safe.
class Uplink {
 public:
  // To be called before one is made. What a sensor spooled under another name, the coordinator
  // would refuse.
  static void DropStrangers(const std::string& sensor, SpoolTable& spool);

  // `keeper` has the sensor's store.
  Uplink(const FleetOptions& options, std::string run, Coordinator& keeper);
  // While NATS is there, gives the spool a moment to empty.
  ~Uplink();

  // `window` has its schema.
  void Add(internal::Window window);
  // They are held for a few seconds, as each message costs the coordinator a sync.
  void Add(const internal::Findings& findings, Time now);

  v1::SpoolStatus Describe();
  std::string problem() const { return worker_.problem(); }

 private:
  void SpoolFindings();
  void Spool(const SpooledParcel& parcel);
  absl::Status SendFirst(Nats& nats, const std::stop_token& stop);

  const FleetOptions options_;
  const FleetNames names_;
  const std::string run_;
  Coordinator& keeper_;

  std::mutex findings_mutex_;
  internal::Findings findings_;
  Time findings_spooled_;
  int64_t findings_number_ = 0;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  // How often something was spooled, and how often it had been when the spool was last found empty.
  int64_t spooled_ = 0;
  int64_t sent_ = -1;
  // What the store itself failed to take.
  v1::SpoolStatus unspooled_;

  NatsWorker worker_;
};

}  // namespace driftgate
