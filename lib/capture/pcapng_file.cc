// pcapng, as in draft-ietf-opsawg-pcapng. libpcap cannot do this job: it refuses a file whose
// interfaces differ in link type or snap length, as those of Wireshark and mergecap often do.
#include <algorithm>
#include <cstring>
#include <vector>

#include <absl/numeric/int128.h>

#include "lib/capture/frame_reader.h"

namespace driftgate {
namespace {

class PcapngFile final : public FrameReader {
 public:
  explicit PcapngFile(std::unique_ptr<ReadBuffer> file) : file_(std::move(file)) {}

  bool Next(RawFrame& frame, absl::Status& error) override {
    for (bool found = false; error.ok() && file_->Holds(1);) {
      error = ReadBlock(frame, found);
      if (found) return true;
    }
    return false;
  }

 private:
  enum BlockType : uint32_t {
    kInterface = 1,
    kObsoletePacket = 2,
    kSimplePacket = 3,
    kEnhancedPacket = 6,
    kSection = 0x0a0d0d0a,
  };
  // A block's type and length come before its body, and the length again after it.
  static constexpr size_t kFramingBytes = 12;
  static constexpr size_t kMaxBlockBytes = 1 << 20;
  static constexpr size_t kMaxInterfaces = 65'536;

  struct Interface {
    int link_type = 0;
    uint64_t ticks_per_second = 1'000'000;
    uint64_t offset_seconds = 0;
  };

  static absl::Status CutShort() { return DataLoss("the file is truncated within a block"); }
  static absl::Status TooShort() { return DataLoss("a block is too short for what it holds"); }

  // In the byte order of the section.
  template <typename Number>
  Number At(Bytes bytes, size_t at) const {
    std::array<uint8_t, sizeof(Number)> copy;
    std::memcpy(copy.data(), &bytes[at], copy.size());
    if (swapped_) std::ranges::reverse(copy);
    return std::bit_cast<Number>(copy);
  }

  absl::Status ReadBlock(RawFrame& frame, bool& found) {
    constexpr uint32_t kByteOrderMagic = 0x1a2b3c4d;
    if (!file_->Holds(kFramingBytes)) return CutShort();
    const Bytes head = file_->in_hand();
    const auto type = At<uint32_t>(head, 0);
    if (type == kSection) {
      if (At<uint32_t>(head, 8) != kByteOrderMagic) swapped_ = !swapped_;
      if (At<uint32_t>(head, 8) != kByteOrderMagic) return DataLoss("a section has no byte order");
    }
    const auto size = At<uint32_t>(head, 4);
    if (size < kFramingBytes || size % 4 != 0)
      return DataLoss("a block has the impossible length {}", size);
    const bool is_packet =
        type == kEnhancedPacket || type == kSimplePacket || type == kObsoletePacket;
    // Other blocks, such as those of TLS secrets, may be of any size.
    const bool is_read = is_packet || type == kSection || type == kInterface;
    if (is_read && size > kMaxBlockBytes)
      return DataLoss("a block of {} bytes is over the limit of {}", size, kMaxBlockBytes);
    const size_t kept = is_read ? size : 4;
    if (!file_->Skip(size - kept) || !file_->Holds(kept)) return CutShort();
    const Bytes block = file_->Take(kept);
    if (At<uint32_t>(block, kept - 4) != size) return DataLoss("a block's two lengths differ");
    if (!is_read) return absl::OkStatus();

    const Bytes body = block.subspan(8, size - kFramingBytes);
    if (type == kSection) return BeginSection(body);
    if (type == kInterface) return AddInterface(body);
    RETURN_IF_ERROR(type == kSimplePacket ? ReadSimplePacket(body, frame)
                                          : ReadPacket(type, body, frame));
    found = true;
    return absl::OkStatus();
  }

  absl::Status BeginSection(Bytes body) {
    if (body.size() < 16) return TooShort();
    if (const auto major = At<uint16_t>(body, 4); major != 1)
      return DataLoss("a section has pcapng version {}, and only 1 is known", major);
    interfaces_.clear();
    return absl::OkStatus();
  }

  absl::Status AddInterface(Bytes body) {
    constexpr uint16_t kResolution = 9;
    constexpr uint16_t kOffset = 14;
    if (body.size() < 8) return TooShort();
    if (interfaces_.size() == kMaxInterfaces)
      return DataLoss("a section is over the limit of {} interfaces", kMaxInterfaces);
    Interface added{.link_type = At<uint16_t>(body, 0)};
    for (Bytes options = body.subspan(8); options.size() >= 4 && At<uint16_t>(options, 0) != 0;) {
      const auto code = At<uint16_t>(options, 0);
      const size_t length = At<uint16_t>(options, 2);
      const size_t size = 4 + (length + 3) / 4 * 4;
      if (size > options.size()) return TooShort();
      if (code == kOffset && length == 8) added.offset_seconds = At<uint64_t>(options, 4);
      if (code == kResolution && length == 1) {
        ASSIGN_OR_RETURN(added.ticks_per_second, TicksPerSecond(options[4]));
      }
      options = options.subspan(size);
    }
    interfaces_.push_back(added);
    return absl::OkStatus();
  }

  // A power of 10 or, with the top bit set, of 2.
  static absl::StatusOr<uint64_t> TicksPerSecond(uint8_t resolution) {
    const uint64_t base = (resolution & 0x80) != 0 ? 2 : 10;
    uint64_t ticks = 1;
    for (int power = resolution & 0x7f; power > 0; --power, ticks *= base) {
      if (ticks > UINT64_MAX / base) return DataLoss("an interface's clock is impossibly fine");
    }
    return ticks;
  }

  absl::Status ReadPacket(uint32_t type, Bytes body, RawFrame& frame) {
    if (body.size() < 20 || At<uint32_t>(body, 12) > body.size() - 20) return TooShort();
    const size_t number = type == kEnhancedPacket ? At<uint32_t>(body, 0) : At<uint16_t>(body, 0);
    if (number >= interfaces_.size()) return DataLoss("interface {} was never described", number);
    const auto& [link_type, per_second, offset] = interfaces_[number];
    const uint64_t ticks = uint64_t{At<uint32_t>(body, 4)} << 32 | At<uint32_t>(body, 8);
    seconds_ = static_cast<int64_t>(ticks / per_second + offset);
    microseconds_ =
        static_cast<int64_t>(absl::uint128(ticks % per_second) * 1'000'000 / per_second);
    frame = {seconds_, microseconds_, link_type, body.subspan(20, At<uint32_t>(body, 12)),
             At<uint32_t>(body, 16)};
    return absl::OkStatus();
  }

  // It has no time, so it gets that of the packet before.
  absl::Status ReadSimplePacket(Bytes body, RawFrame& frame) const {
    if (body.size() < 4) return TooShort();
    if (interfaces_.empty()) return DataLoss("interface 0 was never described");
    const auto wire_bytes = At<uint32_t>(body, 0);
    frame = {seconds_, microseconds_, interfaces_.front().link_type,
             body.subspan(4, std::min<size_t>(wire_bytes, body.size() - 4)), wire_bytes};
    return absl::OkStatus();
  }

  std::unique_ptr<ReadBuffer> file_;
  // Of the section being read.
  bool swapped_ = false;
  std::vector<Interface> interfaces_;
  // Of the last packet that had a time.
  int64_t seconds_ = 0;
  int64_t microseconds_ = 0;
};

}  // namespace

std::unique_ptr<FrameReader> OpenPcapng(std::unique_ptr<ReadBuffer> file) {
  return std::make_unique<PcapngFile>(std::move(file));
}

}  // namespace driftgate
