#include "lib/capture/packet_reader.h"

#include <algorithm>
#include <array>

#include "lib/capture/libpcap.h"

namespace driftgate {
namespace {

// Only pcapng can hold a later time than pcap's 32 bits, and it does so by mistake. Wrapping keeps
// the gaps between such packets.
Time TimeOfFrame(const RawFrame& frame) {
  return Time(std::chrono::seconds(static_cast<uint32_t>(frame.epoch_seconds))) +
         Duration(frame.microseconds);
}

// What every LAN carries and nobody expects flows from: frames with a length for a type, such as
// spanning tree, then ARP, RARP, link aggregation, PPPoE discovery, 802.1X, LLDP and keepalives.
bool IsHousekeeping(uint16_t ether_type) {
  constexpr std::array<uint16_t, 7> kTypes = {0x0806, 0x8035, 0x8809, 0x8863,
                                              0x888e, 0x88cc, 0x9000};
  return ether_type <= kMaxEthernetLength || std::ranges::count(kTypes, ether_type) > 0;
}

}  // namespace

absl::StatusOr<PacketReader> PacketReader::OpenFile(ReadBytes read) {
  auto file = std::make_unique<ReadBuffer>(std::move(read));
  if (file->Holds(kPcapngMagic.size()) && TextOf(file->in_hand()).starts_with(kPcapngMagic))
    return PacketReader(OpenPcapng(std::move(file)));
  ASSIGN_OR_RETURN(std::unique_ptr<FrameReader> frames, OpenPcap(std::move(file)));
  return PacketReader(std::move(frames));
}

bool PacketReader::HoldFrame() {
  if (holds_frame_ || !status_.ok()) return holds_frame_;
  holds_frame_ = frames_->Next(frame_, status_);
  if (!status_.ok()) status_ = At(fmt::format("cannot read past packet {}", count_), status_);
  return holds_frame_;
}

std::optional<Time> PacketReader::PeekTime() {
  return HoldFrame() ? std::optional(TimeOfFrame(frame_)) : std::nullopt;
}

PacketReader::Result PacketReader::Next(Packet& packet, ReadReport& report) {
  if (!HoldFrame()) return Result::kNothing;
  holds_frame_ = false;
  ++count_;
  const std::optional<Link> link = LinkOf(frame_.link_type);
  if (!link) {
    if (report.skipped.Add("unknown_link_type")) {
      report.warnings.push_back("an interface's packets are skipped: " +
                                MessageOf(CheckLinkType(frame_.link_type)));
    }
    return Result::kSkipped;
  }
  if (frame_.epoch_seconds > UINT32_MAX || frame_.epoch_seconds < INT32_MIN)
    report.adjusted.Add("impossible_time");
  packet.time = TimeOfFrame(frame_);
  const std::string_view skip = frame_.microseconds < 0
                                    ? "bad_time"
                                    : DecodeFrame(*link, frame_.bytes, frame_.wire_bytes, packet);
  if (skip.empty()) return Result::kPacket;
  report.skipped.Add(skip);
  if (skip == kNotIp) NameEtherType(packet.ether_type, report);
  return Result::kSkipped;
}

void PacketReader::NameEtherType(uint16_t type, ReadReport& report) {
  constexpr size_t kMaxNamed = 8;
  if (IsHousekeeping(type) || named_ether_types_.size() == kMaxNamed ||
      std::ranges::count(named_ether_types_, type) > 0)
    return;
  named_ether_types_.push_back(type);
  report.warnings.push_back(fmt::format(
      "frames of ethertype {:#06x} are skipped as not_ip; if it is a tag or a tunnel around IP, "
      "have the switch remove it",
      type));
}

}  // namespace driftgate
