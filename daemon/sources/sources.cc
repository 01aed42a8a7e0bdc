#include "daemon/sources/sources.h"

namespace driftgate {

Sources::Sources(std::vector<SourcePlan> plans, const Settings& settings, Sensor& sensor,
                 const SourceFeed::Sync& sync)
    : grpc_(v1::SOURCE_KIND_GRPC, "", settings), hosts_(settings.input.hosts) {
  grpc_.Opened(WallTime());
  for (SourcePlan& plan : plans)
    feeds_.push_back(std::make_unique<SourceFeed>(std::move(plan), settings, sensor, hosts_, sync));
}

Sources::~Sources() {
  // All at once, before any is waited for.
  for (const auto& feed : feeds_) feed->Stop();
}

void Sources::Tick(Time now) {
  for (const auto& feed : feeds_) feed->health().Tick(now);
  grpc_.Tick(now);
}

void Sources::Describe(Time now, v1::DaemonStatus& status) const {
  for (const auto& feed : feeds_) *status.add_sources() = feed->health().Describe(now);
  *status.add_sources() = grpc_.Describe(now);
}

void Sources::Check(Problems& problems) const {
  for (const auto& feed : feeds_) feed->health().Check(problems);
  // Beside other sources, the API is used now and then to send a file.
  const bool is_done = grpc_.Describe(WallTime()).state() == v1::SOURCE_STATE_SILENT;
  if (feeds_.empty() || !is_done) grpc_.Check(problems);
}

}  // namespace driftgate
