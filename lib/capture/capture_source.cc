#include "lib/capture/capture_source.h"

#include <algorithm>
#include <array>
#include <string>

#include "lib/capture/meter.h"
#include "lib/capture/packet_blocks.h"

namespace driftgate {

struct OpenFlows {
  PacketInspector inspector;
  FlowMeter meter;
  // Of the first frame of the last file that had one.
  std::optional<Time> file_began;
  int64_t flows_given = 0;

  // Ends what is open, unless a file that begins at `time` goes on with it.
  void BeginFile(Time time) {
    // The packets of a card with several queues are slightly out of order.
    constexpr Duration kDisorder = std::chrono::seconds(1);
    if (time < file_began || time + kDisorder < meter.latest() ||
        (time == file_began && time < meter.latest())) {
      inspector.BeginAnotherCapture();
      meter.Flush();
    }
    file_began = time;
  }
};

namespace {

class CaptureSource final : public FlowSource {
 public:
  CaptureSource(PacketReader reader, std::shared_ptr<OpenFlows> open, const FeatureSet& features,
                const CaptureOptions& options, ReadReport& report)
      : open_(std::move(open)),
        blocks_(std::move(reader), open_->inspector, options.lanes),
        features_(features),
        schema_(features.Schema()),
        more_follow_(options.more_follow),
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
      if (open_->meter.Take(flow)) {
        flow.record.source_id = std::to_string(++open_->flows_given);
        flow.AddTo(batch, features_);
      } else if (metered_ < next_name) {
        open_->meter.Add(packets.subspan(metered_, next_name - metered_));
        metered_ = next_name;
      } else if (!names.empty()) {
        batch.Note(std::move(names.front().name));
        names = names.subspan(1);
      } else if (!blocks_.ended()) {
        block_ = blocks_.Next(report_);
        metered_ = 0;
      } else if (!EndWhatIsOpen(batch)) {
        return blocks_.status();
      }
    }
    return absl::OkStatus();
  }

 private:
  // One step of it: the lookups that still wait, then the flows. False when nothing is left to do.
  bool EndWhatIsOpen(FlowBatch& batch) {
    if (flushed_ || (more_follow_ && blocks_.status().ok())) return false;
    open_->inspector.names().Flush();
    if (std::optional<NameSighting> name = open_->inspector.names().Take()) {
      batch.Note(*std::move(name));
    } else {
      open_->meter.Flush();
      flushed_ = true;
    }
    return true;
  }

  std::shared_ptr<OpenFlows> open_;
  PacketBlocks blocks_;
  const FeatureSet& features_;
  v1::FeatureSchema schema_;
  const bool more_follow_;
  ReadReport& report_;
  // The block in hand, less the names that were given, and how many of its packets are metered.
  PacketBlock block_;
  size_t metered_ = 0;
  bool flushed_ = false;
};

}  // namespace

bool LooksLikeCapture(std::string_view head) {
  // pcap in microseconds, in nanoseconds and as some routers modify it, each in both byte orders.
  constexpr std::array<std::string_view, 7> kMagic = {
      "\xd4\xc3\xb2\xa1", "\xa1\xb2\xc3\xd4", "\x4d\x3c\xb2\xa1", "\xa1\xb2\x3c\x4d",
      "\x34\xcd\xb2\xa1", "\xa1\xb2\xcd\x34", kPcapngMagic};
  return std::ranges::find(kMagic, head.substr(0, 4)) != kMagic.end();
}

std::optional<Time> FirstFrameTime(std::string_view head) {
  absl::StatusOr<PacketReader> reader = PacketReader::OpenFile([&head](std::span<char> buffer) {
    const size_t size = head.copy(buffer.data(), buffer.size());
    head.remove_prefix(size);
    return size;
  });
  return reader.ok() ? reader->PeekTime() : std::nullopt;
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
  std::shared_ptr<OpenFlows> own;
  std::shared_ptr<OpenFlows>& open = options.ring != nullptr ? *options.ring : own;
  if (!open) {
    open = std::make_shared<OpenFlows>(
        OpenFlows{PacketInspector(options.sightings), FlowMeter(options.meter, report)});
  }
  if (const std::optional<Time> time = reader.PeekTime()) open->BeginFile(*time);
  return std::make_unique<CaptureSource>(std::move(reader), open, features, options, report);
}

}  // namespace driftgate
