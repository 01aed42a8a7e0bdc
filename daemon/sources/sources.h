#pragma once

#include <memory>
#include <vector>

#include "daemon/sources/source_feed.h"
#include "driftgate/v1/status.pb.h"

namespace driftgate {

// Everything that brings flows to a sensor, which must outlive it. Thread-safe.
class Sources {
 public:
  // Every source that can be opened is open when this returns.
  Sources(std::vector<SourcePlan> plans, const Settings& settings, Sensor& sensor,
          const SourceFeed::Sync& sync);
  // Scores the flows that the sources still hold.
  ~Sources();

  // Of FlowService's clients.
  SourceHealth& grpc() { return grpc_; }

  // Notices sources that have gone silent.
  void Tick(Time now);
  void Describe(Time now, v1::DaemonStatus& status) const;
  void Check(Problems& problems) const;

 private:
  SourceHealth grpc_;
  HostStage hosts_;
  std::vector<std::unique_ptr<SourceFeed>> feeds_;
};

}  // namespace driftgate
