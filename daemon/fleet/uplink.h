#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <string>
#include <vector>

#include "daemon/fleet/worker.h"
#include "daemon/roles/coordinator.h"
#include "lib/fleet/names.h"
#include "lib/sensor/checkpoint.h"

namespace driftgate {

// Carries a sensor's windows and findings to their streams. Each goes to the spool first and leaves
// it once NATS has it, so whoever adds one never waits for the network. Thread-safe.
class Uplink {
 public:
  // To be called before one is made. What a sensor spooled under another name, the coordinator
  // would refuse.
  static void DropStrangers(const std::string& sensor, SpoolTable& spool);

  // `keeper` has the sensor's store.
  Uplink(const FleetOptions& options, Coordinator& keeper);
  // While NATS is there, gives the spool a moment to empty.
  ~Uplink();

  // Spools a checkpoint's windows, which have their schema, and its findings, in one transaction
  // with what `first` writes. If that fails, they are spooled with the next.
  absl::Status Add(Checkpoint& checkpoint, const Coordinator::Writer& first, Durability durability);

  v1::SpoolStatus Describe();
  std::string problem() const { return worker_.problem(); }

 private:
  absl::Status SendFirst(Nats& nats, const std::stop_token& stop);

  const FleetOptions options_;
  const FleetNames names_;
  Coordinator& keeper_;

  // What the store has yet to take. Used by Add, which is called by one thread at a time.
  std::vector<SpooledMessage> waiting_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  // How often something was spooled, and how often it had been when the spool was last found empty.
  int64_t spooled_ = 0;
  int64_t sent_ = -1;
  // What found no room to wait for the store.
  v1::SpoolStatus unspooled_;

  NatsWorker worker_;
};

}  // namespace driftgate
