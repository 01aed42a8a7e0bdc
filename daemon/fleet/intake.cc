#include "daemon/fleet/intake.h"

#include <spdlog/spdlog.h>

#include "lib/fleet/envelope.h"
#include "lib/fleet/nats_queue.h"

namespace driftgate {
namespace {

constexpr Duration kMessageWait = std::chrono::milliseconds(500);

}  // namespace

Intake::Intake(Stream stream, const FleetOptions& options, const Lease& lease,
               Coordinator& coordinator, const FindingsReceiver& receive)
    : stream_(stream),
      options_(options),
      names_(options.name),
      lease_(lease),
      coordinator_(coordinator),
      receive_(receive),
      worker_("reading " + names_.StreamName(stream), options.nats, names_.CoordinatorClient(),
              std::bind_front(&Intake::Open, this)) {}

absl::StatusOr<NatsWorker::Step> Intake::Open(Nats& nats) {
  const std::string name = names_.StreamName(stream_);
  const std::string subject = names_.Subject(stream_, FleetNames::kAny);
  RETURN_IF_ERROR(nats.CreateQueue(name, subject, options_));
  // Opening it disturbs any other reader, so that is only for the holder of the lease.
  return [this, &nats, name, subject,
          queue = std::optional<NatsQueue>()](const std::stop_token& stop) mutable -> absl::Status {
    if (!lease_.held()) {
      queue.reset();
      PauseFor(kMessageWait, stop);
      return absl::OkStatus();
    }
    if (!queue) {
      ASSIGN_OR_RETURN(queue, NatsQueue::Open(nats, name, subject, "coordinator"));
    }
    ASSIGN_OR_RETURN(const std::optional<NatsMessage> message, queue->Next(kMessageWait));
    return message ? Handle(*message) : absl::OkStatus();
  };
}

absl::Status Intake::Handle(const NatsMessage& message) {
  const std::string sensor = SensorOfSubject(message.subject());
  absl::Status status = CheckFleetName(sensor);
  if (status.ok()) {
    status = Deliver(message.data(), sensor);
    if (absl::IsInvalidArgument(status)) status = CountRefusal(sensor, status);
  }
  if (IsStoreFailure(status)) return status;
  if (!status.ok() && !absl::IsAlreadyExists(status))
    spdlog::warn("dropped a message on {}: {}", Printable(message.subject()), MessageOf(status));
  return message.Acknowledge();
}

absl::Status Intake::Deliver(std::string_view packed, const std::string& sensor) {
  if (stream_ == Stream::kWindows) {
    ASSIGN_OR_RETURN(internal::Window window, UnpackWindow(packed, sensor));
    return coordinator_.Receive(std::move(window));
  }
  ASSIGN_OR_RETURN(internal::Findings findings, UnpackFindings(packed, sensor));
  return receive_(findings, sensor);
}

absl::Status Intake::CountRefusal(const std::string& sensor, const absl::Status& refusal) {
  return coordinator_.Write([&](Tables& tables) -> absl::Status {
    ASSIGN_OR_RETURN(internal::SensorRecord record, tables.sensors.Find(sensor));
    v1::SensorTotals& received = *record.mutable_received();
    if (received.refusal().empty())
      spdlog::error("refused a message of sensor {}: {}", sensor, MessageOf(refusal));
    received.set_refused(received.refused() + 1);
    received.set_refusal(MessageOf(refusal));
    tables.sensors.Put(record, WallTime());
    return absl::OkStatus();
  });
}

}  // namespace driftgate
