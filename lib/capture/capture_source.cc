#include "lib/capture/capture_source.h"

#include <algorithm>
#include <array>
#include <string>

#include "lib/capture/meter.h"
#include "lib/capture/packet_blocks.h"

namespace driftgate {
namespace {

using Result = PacketReader::Result;

// Moves one ended flow to the batch; false if there is none.
bool TakeFlow(FlowMeter& meter, const FeatureSet& features, MeteredFlow& scratch,
              FlowBatch& batch) {
  if (!meter.Take(scratch)) return false;
  const size_t row = batch.Add();
  features.Compute(scratch.record, scratch.packets, batch.numbers(row));
  batch.record(row) = scratch.record;
  return true;
}

class CaptureSource final : public FlowSource {
 public:
  CaptureSource(PacketReader reader, const FeatureSet& features, const CaptureOptions& options,
                ReadReport& report)
      : blocks_(std::move(reader), options.read_ahead, options.sightings ? &names_ : nullptr),
        features_(features),
        schema_(features.Schema()),
        meter_(options.meter, report),
        report_(report) {
    schema_.mutable_meter()->set_idle_seconds(ToSeconds(options.meter.idle));
    schema_.mutable_meter()->set_active_seconds(ToSeconds(options.meter.active));
  }

  const v1::FeatureSchema& schema() const override { return schema_; }

  // A name follows exactly the flows that the packets before it ended, wherever blocks end.
  absl::Status Read(FlowBatch& batch, size_t limit) override {
    MeteredFlow flow;
    auto& [packets, names] = block_;
    while (!batch.full(limit)) {
      const size_t next_name = names.empty() ? packets.size() : names.front().before_packet;
      if (TakeFlow(meter_, features_, flow, batch)) {
        batch.record(batch.size() - 1).source_id = std::to_string(++flows_);
      } else if (metered_ < next_name) {
        meter_.Add(packets.subspan(metered_, next_name - metered_));
        metered_ = next_name;
      } else if (!names.empty()) {
        batch.Note(std::move(names.front().name));
        names = names.subspan(1);
      } else if (!blocks_.ended()) {
        block_ = blocks_.Next(report_);
        metered_ = 0;
      } else if (!std::exchange(flushed_, true)) {
        meter_.Flush();
      } else {
        return blocks_.status();
      }
    }
    return absl::OkStatus();
  }

 private:
  NameReader names_;
  PacketBlocks blocks_;
  const FeatureSet& features_;
  v1::FeatureSchema schema_;
  FlowMeter meter_;
  ReadReport& report_;
  // The block in hand, less the names that were given, and how many of its packets are metered.
  PacketBlock block_;
  size_t metered_ = 0;
  bool flushed_ = false;
  int64_t flows_ = 0;
};

class InterfaceSource final : public LiveSource {
 public:
  InterfaceSource(PacketReader reader, std::string name, InterfaceOptions interface,
                  const FeatureSet& features, const CaptureOptions& options, ReadReport& report)
      : reader_(std::move(reader)),
        name_(std::move(name)),
        interface_(std::move(interface)),
        features_(features),
        sightings_(options.sightings),
        meter_(options.meter, report),
        report_(report) {}

  absl::Status Poll(FlowBatch& batch, size_t limit, Duration wait, Time now) override {
    if (draining_) return PollToEnd(batch, limit, now);
    absl::Status status = reader_ ? absl::OkStatus() : Reopen();
    const size_t before = batch.size();
    const bool emptied = !reader_ || ReadQueue(batch, limit, Time::max());
    // While packets are queued only they move the clock, or a reader that stalled would end flows
    // whose next packet it has yet to see.
    if (emptied) {
      names_.AdvanceTo(now - kSlack);
      meter_.AdvanceTo(now - kSlack);
    }
    TakeEnded(batch, limit);
    if (!reader_) return status;

    CountDrops();
    status = reader_->status();
    if (!status.ok()) {
      reader_.reset();
    } else if (emptied && batch.size() == before) {
      reader_->Await(wait);
    }
    return status;
  }

  void Drain() override { draining_ = true; }

 private:
  // So that a poll ends on a link that never pauses.
  static constexpr int kPacketsPerPoll = 65'536;
  // How far a packet's time may lie before the moment it can be read.
  static constexpr Duration kSlack = 10 * PacketReader::kDeliveryDelay;

  absl::Status Reopen() {
    ASSIGN_OR_RETURN(reader_, PacketReader::OpenInterface(name_, interface_));
    return absl::OkStatus();
  }

  // Returns whether no packet from before `until` is left in the queue.
  bool ReadQueue(FlowBatch& batch, size_t limit, Time until) {
    Packet packet;
    for (int i = 0; i < kPacketsPerPoll && TakeEnded(batch, limit); ++i) {
      const Result result = reader_->Next(packet, report_);
      if (result == Result::kPacket && sightings_) names_.Add(packet);
      if (result == Result::kPacket) meter_.Add(packet);
      if (result == Result::kNothing || packet.time > until) return true;
    }
    return false;
  }

  // Returns whether the batch has room for more.
  bool TakeEnded(FlowBatch& batch, size_t limit) {
    while (!batch.full(limit)) {
      if (std::optional<NameSighting> name = names_.Take()) {
        batch.Note(*std::move(name));
      } else if (!TakeFlow(meter_, features_, flow_, batch)) {
        return true;
      }
    }
    return false;
  }

  // Meters what the kernel had taken in when the drain began, then ends every flow.
  absl::Status PollToEnd(FlowBatch& batch, size_t limit, Time now) {
    if (reader_ && !drain_until_) {
      drain_until_ = now;
      awaits_last_block_ = true;
    }
    while (reader_ && !batch.full(limit)) {
      if (!ReadQueue(batch, limit, *drain_until_)) continue;
      if (std::exchange(awaits_last_block_, false)) {
        reader_->Await(kSlack);
      } else {
        CountDrops();
        reader_.reset();
      }
    }
    if (!reader_) {
      names_.Flush();
      meter_.Flush();
    }
    TakeEnded(batch, limit);
    return absl::OkStatus();
  }

  void CountDrops() {
    for (uint32_t drops = reader_->TakeDrops(); drops > 0; --drops)
      report_.skipped.Add("kernel_drop");
  }

  // Nothing while the interface is gone, and once it is drained.
  std::optional<PacketReader> reader_;
  const std::string name_;
  const InterfaceOptions interface_;
  const FeatureSet& features_;
  const bool sightings_;
  NameReader names_;
  FlowMeter meter_;
  ReadReport& report_;
  MeteredFlow flow_;
  bool draining_ = false;
  std::optional<Time> drain_until_;
  // The kernel hands packets over in blocks, and may still be filling one.
  bool awaits_last_block_ = false;
};

}  // namespace

bool LooksLikeCapture(std::string_view head) {
  // pcap in microseconds and nanoseconds, each in both byte orders, and pcapng.
  constexpr std::array<std::string_view, 5> kMagic = {
      "\xd4\xc3\xb2\xa1", "\xa1\xb2\xc3\xd4", "\x4d\x3c\xb2\xa1", "\xa1\xb2\x3c\x4d", "\n\r\r\n"};
  return std::ranges::find(kMagic, head.substr(0, 4)) != kMagic.end();
}

std::optional<std::string> OtherTimeoutsWarning(const v1::FeatureSchema& schema,
                                                const MeterOptions& options) {
  const double idle = schema.meter().idle_seconds();
  const double active = schema.meter().active_seconds();
  if (!schema.has_meter() ||
      (idle == ToSeconds(options.idle) && active == ToSeconds(options.active)))
    return std::nullopt;
  return fmt::format(
      "the model's flows were metered with meter.idle_seconds={} and meter.active_seconds={}; "
      "other timeouts change the features",
      idle, active);
}

absl::StatusOr<std::unique_ptr<FlowSource>> OpenCapture(ReadBytes read, const FeatureSet& features,
                                                        const CaptureOptions& options,
                                                        ReadReport& report) {
  ASSIGN_OR_RETURN(PacketReader reader, PacketReader::OpenFile(std::move(read)));
  return std::make_unique<CaptureSource>(std::move(reader), features, options, report);
}

absl::StatusOr<std::unique_ptr<LiveSource>> OpenInterface(const std::string& name,
                                                          const InterfaceOptions& interface,
                                                          const FeatureSet& features,
                                                          const CaptureOptions& options,
                                                          ReadReport& report) {
  ASSIGN_OR_RETURN(PacketReader reader, PacketReader::OpenInterface(name, interface));
  return std::make_unique<InterfaceSource>(std::move(reader), name, interface, features, options,
                                           report);
}

}  // namespace driftgate
