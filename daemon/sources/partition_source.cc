#include "daemon/sources/partition_source.h"

#include <sstream>
#include <vector>

#include "lib/fleet/names.h"
#include "lib/fleet/nats_queue.h"
#include "lib/fleet/published_flows.h"

namespace driftgate {
namespace {

// Acknowledging costs a sync, so it is done for many messages at once: when no more are waiting, or
// at this many, or at these bytes.
constexpr size_t kMaxUnacknowledgedMessages = 4096;
constexpr size_t kMaxUnacknowledgedBytes = 4 << 20;

class PartitionSource final : public LiveSource {
 public:
  PartitionSource(FleetOptions options, int partition, v1::FeatureSchema schema,
                  std::string_view checkpoint, ReadReport& report)
      : options_(std::move(options)),
        partition_(partition),
        schema_(std::move(schema)),
        report_(report),
        held_(schema_) {
    std::istringstream(std::string(checkpoint)) >> identity_.first >> identity_.second >> row_ >>
        sighting_;
  }

  absl::Status Poll(FlowBatch& batch, size_t limit, Duration wait, Time) override {
    if (!holds_more() && !draining_) {
      if (const absl::Status fetched = Fetch(wait); !fetched.ok()) return Disconnect(fetched);
    }
    const std::vector<Sighting>& sightings = held_.sightings();
    while (holds_more() && !batch.full(limit)) {
      if (sighting_ < sightings.size() && sightings[sighting_].before_row <= row_) {
        batch.Note(sightings[sighting_++].what);
      } else {
        batch.Copy(batch.size(), held_, row_++);
      }
    }
    return absl::OkStatus();
  }

  void Drain() override { draining_ = true; }

  // The last message, and how many of its flows and sightings have been polled. NATS sends again
  // what was not acknowledged, and all up to here is then passed over.
  std::string Checkpoint() const override {
    return fmt::format("{} {} {} {}", identity_.first, identity_.second, row_, sighting_);
  }

  bool awaits_acknowledgement() const override {
    return !unacknowledged_.empty() && !holds_more() &&
           (caught_up_ || draining_ || unacknowledged_.size() >= kMaxUnacknowledgedMessages ||
            unacknowledged_bytes_ >= kMaxUnacknowledgedBytes);
  }

  absl::Status Acknowledge() override {
    unacknowledged_bytes_ = 0;
    for (const NatsMessage& message : std::exchange(unacknowledged_, {})) {
      if (const absl::Status sent = message.Acknowledge(); !sent.ok()) return Disconnect(sent);
    }
    return absl::OkStatus();
  }

 private:
  bool holds_more() const { return row_ < held_.size() || sighting_ < held_.sightings().size(); }

  absl::Status Disconnect(const absl::Status& failure) {
    const absl::Status explained = nats_ ? nats_->WithObjection(failure) : failure;
    unacknowledged_.clear();
    unacknowledged_bytes_ = 0;
    queue_.reset();
    nats_.reset();
    // The input is not at fault, even if a file of secrets is.
    return absl::UnavailableError(explained.message());
  }

  absl::Status Fetch(Duration wait) {
    if (!queue_) {
      const FleetNames names(options_.name);
      ASSIGN_OR_RETURN(nats_, Nats::Connect(options_.nats, names.SensorClient(options_.sensor)));
      ASSIGN_OR_RETURN(queue_, NatsQueue::Open(*nats_, names.FlowStream(),
                                               names.FlowSubject(std::to_string(partition_)),
                                               fmt::format("partition-{}", partition_)));
    }
    ASSIGN_OR_RETURN(const std::optional<NatsMessage> message, queue_->Next(wait));
    caught_up_ = !message;
    if (!message) return absl::OkStatus();
    unacknowledged_.push_back(*message);
    unacknowledged_bytes_ += message->data().size();
    // A stream that is made anew numbers from 1 again, but at a later time.
    const auto identity = message->identity();
    if (identity.first < identity_.first && identity.second <= identity_.second)
      return absl::OkStatus();
    if (std::exchange(identity_, identity) != identity) row_ = sighting_ = 0;
    held_.Reset(schema_);
    ReadPublishedFlows(message->data(), schema_, held_, report_);
    return absl::OkStatus();
  }

  const FleetOptions options_;
  const int partition_;
  const v1::FeatureSchema schema_;
  ReadReport& report_;
  std::unique_ptr<Nats> nats_;
  std::optional<NatsQueue> queue_;
  std::vector<NatsMessage> unacknowledged_;
  size_t unacknowledged_bytes_ = 0;
  bool caught_up_ = false;
  // Of the last message: what it holds, and the first flow and sighting that have not been polled.
  std::pair<uint64_t, int64_t> identity_;
  FlowBatch held_;
  size_t row_ = 0;
  size_t sighting_ = 0;
  bool draining_ = false;
};

}  // namespace

std::unique_ptr<LiveSource> OpenPartition(const FleetOptions& options, int partition,
                                          const v1::FeatureSchema& schema,
                                          std::string_view checkpoint, ReadReport& report) {
  return std::make_unique<PartitionSource>(options, partition, schema, checkpoint, report);
}

}  // namespace driftgate
