#include <algorithm>
#include <string>

#include "lib/capture/capture_source.h"
#include "lib/capture/fanout.h"
#include "lib/capture/inspector.h"
#include "lib/capture/live_interface.h"
#include "lib/capture/meter.h"

namespace driftgate {
namespace {

class InterfaceSource final : public LiveSource {
 public:
  // Its part in a fanout, if `group` is not null.
  struct Share {
    std::shared_ptr<FanoutGroup> group;
    bool is_first = true;
  };

  InterfaceSource(std::string name, InterfaceOptions interface, Share share,
                  const FeatureSet& features, const CaptureOptions& options, ReadReport& report)
      : name_(std::move(name)),
        share_(std::move(share)),
        interface_(std::move(interface)),
        features_(features),
        inspector_(options.sightings),
        meter_(options.meter, report),
        report_(report) {}

  absl::Status Open() {
    ASSIGN_OR_RETURN(auto live, LiveInterface::Open(name_, interface_));
    if (share_.group) RETURN_IF_ERROR(live->Join(*share_.group, share_.is_first));
    open_.emplace(Capture{live, PacketReader(live)});
    return absl::OkStatus();
  }

  absl::Status Poll(FlowBatch& batch, size_t limit, Duration wait, Time now) override {
    if (draining_) return PollToEnd(batch, limit, now);
    absl::Status status = open_ ? absl::OkStatus() : Open();
    const size_t before = batch.size();
    const bool emptied = !open_ || ReadQueue(batch, limit, Time::max());
    // While packets are queued only they move the clock, or a reader that stalled would end flows
    // whose next packet it has yet to see.
    if (emptied) {
      inspector_.names().AdvanceTo(now - kSlack);
      meter_.AdvanceTo(now - kSlack);
    }
    TakeEnded(batch, limit);
    if (open_) {
      open_->live->CountDrops(report_.skipped);
      const absl::Status link = open_->live->Check(now);
      status = open_->reader.status();
      if (!status.ok()) open_.reset();
      if (emptied) status.Update(link);
    }
    // The code tells the caller that the next poll that succeeds is the recovery.
    if (!status.ok()) return absl::UnavailableError(status.message());
    if (emptied && batch.size() == before) open_->live->Await(wait);
    return absl::OkStatus();
  }

  void Drain() override { draining_ = true; }

 private:
  // So that a poll ends on a link that never pauses.
  static constexpr int kPacketsPerPoll = 65'536;
  // How far a packet's time may lie before the moment it can be read.
  static constexpr Duration kSlack = 10 * LiveInterface::kDeliveryDelay;

  struct Capture {
    std::shared_ptr<LiveInterface> live;
    PacketReader reader;
  };

  // Returns whether no packet from before `until` is left in the queue.
  bool ReadQueue(FlowBatch& batch, size_t limit, Time until) {
    Packet packet;
    for (int i = 0; i < kPacketsPerPoll && TakeEnded(batch, limit); ++i) {
      const PacketReader::Result result = inspector_.Next(open_->reader, packet, report_);
      if (result == PacketReader::Result::kPacket) MeterAsOnTheWire(packet);
      if (result == PacketReader::Result::kNothing || packet.time > until) return true;
    }
    return false;
  }

  // Offload merges TCP segments before they are captured. One that is too long for the link is
  // counted as the fewest that fit it.
  void MeterAsOnTheWire(Packet packet) {
    const uint32_t headers = packet.ip_bytes - packet.payload_bytes;
    const uint32_t mtu = open_->live->mtu().value_or(UINT32_MAX);
    if (packet.ip_bytes > mtu && mtu > 2 * headers && packet.proto == kTcp && !packet.fragment) {
      report_.adjusted.Add("merged_packet_split");
      Packet full = packet;
      full.ip_bytes = mtu;
      full.payload_bytes = mtu - headers;
      full.tcp_flags &= ~(kFin | kPsh);
      for (; packet.ip_bytes > mtu; packet.ip_bytes -= full.payload_bytes) meter_.Add(full);
      packet.payload_bytes = packet.ip_bytes - headers;
    }
    meter_.Add(packet);
  }

  // Returns whether the batch has room for more.
  bool TakeEnded(FlowBatch& batch, size_t limit) {
    while (!batch.full(limit)) {
      if (std::optional<NameSighting> name = inspector_.names().Take()) {
        batch.Note(*std::move(name));
      } else if (meter_.Take(flow_)) {
        flow_.AddTo(batch, features_);
      } else {
        return true;
      }
    }
    return false;
  }

  // Meters what the kernel had taken in when the drain began, then ends every flow.
  absl::Status PollToEnd(FlowBatch& batch, size_t limit, Time now) {
    if (open_ && !drain_until_) {
      drain_until_ = now;
      awaits_last_block_ = true;
    }
    while (open_ && !batch.full(limit)) {
      if (!ReadQueue(batch, limit, *drain_until_)) continue;
      if (std::exchange(awaits_last_block_, false)) {
        open_->live->Await(kSlack);
      } else {
        open_->live->CountDrops(report_.skipped);
        open_.reset();
      }
    }
    if (!open_) {
      inspector_.names().Flush();
      meter_.Flush();
    }
    TakeEnded(batch, limit);
    return absl::OkStatus();
  }

  // Nothing while the interface is gone, and once it is drained.
  std::optional<Capture> open_;
  const std::string name_;
  const Share share_;
  const InterfaceOptions interface_;
  const FeatureSet& features_;
  PacketInspector inspector_;
  FlowMeter meter_;
  ReadReport& report_;
  MeteredFlow flow_;
  bool draining_ = false;
  std::optional<Time> drain_until_;
  // The kernel hands packets over in blocks, and may still be filling one.
  bool awaits_last_block_ = false;
};

}  // namespace

absl::StatusOr<std::unique_ptr<LiveSource>> OpenInterface(const std::string& name,
                                                          const InterfaceOptions& interface,
                                                          const FeatureSet& features,
                                                          const CaptureOptions& options,
                                                          ReadReport& report) {
  InterfaceSource::Share share;
  CaptureOptions each = options;
  each.meter.max_flows = std::max(options.meter.max_flows / interface.workers, 1);
  const auto open = [&](ReadReport& own) -> absl::StatusOr<std::unique_ptr<LiveSource>> {
    auto source = std::make_unique<InterfaceSource>(name, interface, share, features, each, own);
    share.is_first = false;
    RETURN_IF_ERROR(source->Open());
    return source;
  };
  if (interface.workers == 1) return open(report);
  share.group = std::make_shared<FanoutGroup>();
  return OpenFanout(interface.workers, open, features.Schema(), report);
}

}  // namespace driftgate
