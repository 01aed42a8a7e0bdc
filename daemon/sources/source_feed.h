#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <thread>

#include "daemon/sources/source_batch.h"
#include "daemon/sources/source_health.h"
#include "daemon/sources/source_plan.h"
#include "lib/flow/host_context.h"
#include "lib/sensor/sensor.h"

namespace driftgate {

// The host context that all sources share: a host's flows count together wherever they were seen.
// Thread-safe; batches pass through one at a time.
class HostStage {
 public:
  explicit HostStage(const HostContextOptions& options) : options_(options) {}

  // What the batch pushes out of the table is counted in `adjusted`.
  void Fill(FlowBatch& batch, ReasonCounts& adjusted);

 private:
  const HostContextOptions options_;
  std::mutex mutex_;
  ReasonCounts adjusted_;
  // Made when it is first needed.
  std::optional<HostContext> context_;
};

// Carries one source's flows to the sensor, on threads of its own. A source that cannot be opened
// or read is tried again, and affects no other.
class SourceFeed {
 public:
  // See Checkpointer::Sync.
  using Sync = std::function<absl::Status()>;

  // When this returns, a new source's place is on disk, and the first attempt to open it has been
  // made.
  SourceFeed(SourcePlan plan, const Settings& settings, Sensor& sensor, HostStage& hosts,
             Sync sync);

  // Begins to score the flows that the source still holds. The destructor waits for that.
  void Stop() { thread_.request_stop(); }

  SourceHealth& health() { return health_; }

 private:
  using Clock = std::chrono::steady_clock;

  void Run(const std::stop_token& stop);
  absl::Status Open(const v1::FeatureSchema& schema);
  bool TryToOpen();
  absl::StatusOr<std::string> LoadPlace();
  // False if reading failed.
  bool FeedUntilAcknowledgement(const std::stop_token& stop);
  absl::Status Gather(FlowBatch& flows);
  void Drain();
  // Scores each batch that `fill` makes, until it returns false, with the batch left blank.
  void Feed(const std::function<bool(FlowBatch&)>& fill);
  // Sets where the source stands, unless that is known or is too costly to ask for each batch.
  void NotePlace(BatchOrigin& origin, bool at_once);
  absl::Status Acknowledge();

  const SourcePlan plan_;
  Sensor& sensor_;
  HostStage& hosts_;
  SourceHealth health_;
  const Sync sync_;
  const std::string state_dir_;
  // The name that its place is stored by, the last place, and when it was asked for.
  const std::string name_;
  std::string place_;
  Clock::time_point placed_ = Clock::now();
  ReadReport report_;
  std::unique_ptr<LiveSource> source_;
  bool has_hosts_ = false;
  // Whether the last poll could not reach a server.
  bool cut_off_ = false;
  // Last, so that it has ended before the rest is destroyed.
  std::jthread thread_;
};

}  // namespace driftgate
