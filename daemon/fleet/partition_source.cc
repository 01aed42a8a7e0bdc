#include "daemon/fleet/partition_source.h"

#include <sstream>

#include "lib/fleet/names.h"
#include "lib/fleet/nats.h"
#include "lib/fleet/published_flows.h"

namespace driftgate {
namespace {

// A shorter request would time out before the server had answered it.
constexpr Duration kShortestFetch = std::chrono::milliseconds(25);

class PartitionSource final : public LiveSource {
 public:
  PartitionSource(FleetOptions options, int partition, v1::FeatureSchema schema,
                  std::string_view checkpoint, ReadReport& report)
      : options_(std::move(options)),
        partition_(partition),
        schema_(std::move(schema)),
        report_(report),
        held_(schema_) {
    std::istringstream(std::string(checkpoint)) >> identity_.first >> identity_.second >> next_;
  }

  absl::Status Poll(FlowBatch& batch, size_t limit, Duration wait, Time) override {
    if (!message_ && !draining_) {
      if (const absl::Status fetched = Fetch(std::max(wait, kShortestFetch)); !fetched.ok()) {
        return Disconnect(fetched);
      }
    }
    while (message_ && next_ < held_.size() && batch.size() < limit)
      batch.Copy(batch.size(), held_, next_++);
    return absl::OkStatus();
  }

  void Drain() override { draining_ = true; }

  // The last message, and how many of its flows have been polled. NATS sends it again if it was not
  // acknowledged, and those flows are then passed over.
  std::string Checkpoint() const override {
    return fmt::format("{} {} {}", identity_.first, identity_.second, next_);
  }

  bool awaits_acknowledgement() const override { return message_ && next_ >= held_.size(); }

  absl::Status Acknowledge() override {
    const absl::Status status = std::exchange(message_, std::nullopt)->Acknowledge();
    return status.ok() ? status : Disconnect(status);
  }

 private:
  absl::Status Disconnect(const absl::Status& failure) {
    const absl::Status explained = nats_ ? nats_->WithObjection(failure) : failure;
    queue_.reset();
    nats_.reset();
    // The input is not at fault, even if a file of secrets is.
    return absl::UnavailableError(explained.message());
  }

  absl::Status Fetch(Duration wait) {
    if (!queue_) {
      const FleetNames names(options_.name);
      ASSIGN_OR_RETURN(nats_, Nats::Connect(options_.nats, names.SensorClient(options_.sensor)));
      ASSIGN_OR_RETURN(
          queue_, nats_->Consume(names.FlowStream(), names.FlowSubject(std::to_string(partition_)),
                                 fmt::format("partition-{}", partition_)));
    }
    ASSIGN_OR_RETURN(message_, queue_->Next(wait));
    if (!message_) return absl::OkStatus();
    if (std::exchange(identity_, message_->identity()) != message_->identity()) next_ = 0;
    held_.Resize(0);
    ReadPublishedFlows(message_->data(), schema_, held_, report_);
    return absl::OkStatus();
  }

  const FleetOptions options_;
  const int partition_;
  const v1::FeatureSchema schema_;
  ReadReport& report_;
  std::unique_ptr<Nats> nats_;
  std::optional<NatsSubscription> queue_;
  // Until it is acknowledged.
  std::optional<NatsMessage> message_;
  std::pair<uint64_t, int64_t> identity_;
  // The last message's flows, and the first of them that has not been polled.
  FlowBatch held_;
  size_t next_ = 0;
  bool draining_ = false;
};

}  // namespace

std::unique_ptr<LiveSource> OpenPartition(const FleetOptions& options, int partition,
                                          const v1::FeatureSchema& schema,
                                          std::string_view checkpoint, ReadReport& report) {
  return std::make_unique<PartitionSource>(options, partition, schema, checkpoint, report);
}

}  // namespace driftgate
