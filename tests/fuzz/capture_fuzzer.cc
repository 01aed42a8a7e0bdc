// A pcap or pcapng file through the packet decoder and the meter.
#include <vector>

#include "lib/capture/capture_source.h"
#include "lib/capture/packet_reader.h"
#include "tests/fuzz/in_memory.h"

namespace driftgate {
namespace {

// libpcap's buffer is longer than a frame and would hide a read past its end, so the input is also
// decoded as one frame.
void DecodeAsFrame(Bytes frame) {
  for (const Link link : {Link::kEthernet, Link::kCooked, Link::kCooked2, Link::kRawIp,
                          Link::kLoopback, Link::kNflog}) {
    if (Packet packet; DecodeFrame(link, frame, 0, packet).empty()) {
      Require(packet.payload.size() <= packet.payload_bytes, "the payload is within the packet");
      Require(packet.payload_bytes < packet.ip_bytes, "a packet has a header");
    }
  }
}

int64_t CountFrames(Bytes file) {
  absl::StatusOr<PacketReader> reader =
      PacketReader::OpenFile(ReadingOf(FileInMemory(file.data(), file.size())));
  ReadReport report;
  int64_t frames = 0;
  for (Packet packet; reader->Next(packet, report) != PacketReader::Result::kNothing;) ++frames;
  return frames;
}

void MeterAsCapture(Bytes file) {
  ReadReport report;
  const auto source = OpenCapture(ReadingOf(FileInMemory(file.data(), file.size())),
                                  FeatureSets().back(), {.meter = {.max_flows = 4}}, report);
  if (!source.ok()) return;
  FlowBatch batch((*source)->schema());
  (*source)->Read(batch, SIZE_MAX).IgnoreError();
  RequireSoundFlows(batch);
  int64_t accounted = 0;
  for (size_t row = 0; row < batch.size(); ++row)
    accounted += *batch.record(row).packets_fwd + *batch.record(row).packets_bwd;
  for (const auto& [reason, count] : report.skipped.counts()) accounted += count;
  Require(accounted == CountFrames(file), "every frame is in a flow or skipped for a reason");
}

}  // namespace
}  // namespace driftgate

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  // Where a pcap file's first frame begins, so that captures are seeds for both.
  constexpr size_t kFirstFrame = 40;
  if (size < kFirstFrame) return 0;
  driftgate::DecodeAsFrame({data + kFirstFrame, size - kFirstFrame});
  driftgate::MeterAsCapture({data, size});
  return 0;
}
