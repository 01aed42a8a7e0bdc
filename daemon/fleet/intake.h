#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "daemon/fleet/lease.h"
#include "daemon/roles/coordinator.h"

namespace driftgate {

// Takes what a sensor has found. It fails as Coordinator::Receive does.
using FindingsReceiver =
    std::function<absl::Status(internal::Findings&, const std::string& sensor)>;

// Takes the messages of one stream to the coordinator, and acknowledges each only once it is on
// disk or has been refused for good.
class Intake {
 public:
  Intake(Stream stream, const FleetOptions& options, const Lease& lease, Coordinator& coordinator,
         const FindingsReceiver& receive);

  std::string problem() const { return worker_.problem(); }

 private:
  absl::StatusOr<NatsWorker::Step> Open(Nats& nats);
  absl::Status Handle(const NatsMessage& message);
  absl::Status Deliver(std::string_view packed, const std::string& sensor);
  absl::Status CountRefusal(const std::string& sensor, const absl::Status& refusal);

  const Stream stream_;
  const FleetOptions options_;
  const FleetNames names_;
  const Lease& lease_;
  Coordinator& coordinator_;
  const FindingsReceiver receive_;
  NatsWorker worker_;
};

}  // namespace driftgate
