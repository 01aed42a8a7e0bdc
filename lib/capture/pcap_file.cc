// A plain record of a pcap file is taken where it lies, which saves libpcap's two calls of fread
// and a copy. On 4.7 million synthetic packets, `driftgate score --jobs 1` takes 0.46 s of
// processor time this way and 0.66 s through libpcap alone (best of 7; marking the file as
// version 2.3 makes libpcap read all of it).
//
// libpcap reads all else: the file's header, other variants, and any record that is odd, so what is
// accepted and what is said of damage are its own.
#include <algorithm>
#include <array>
#include <cstring>

#include <pcap/pcap.h>

#include "lib/capture/frame_reader.h"
#include "lib/capture/libpcap.h"

namespace driftgate {
namespace {

struct PcapRecordHeader {
  uint32_t seconds;
  uint32_t fraction;
  uint32_t captured_bytes;
  uint32_t wire_bytes;
};

class PcapFile final : public FrameReader {
 public:
  explicit PcapFile(std::unique_ptr<ReadBuffer> file) : file_(std::move(file)) {}

  absl::Status Open() {
    if (pcap_file_header header{}; file_->Holds(sizeof header)) {
      std::memcpy(&header, file_->in_hand().data(), sizeof header);
      in_nanoseconds_ = header.magic == 0xa1b23c4d;
      is_plain_ = (in_nanoseconds_ || header.magic == 0xa1b2c3d4) && header.version_major == 2 &&
                  header.version_minor == 4;
    }
    File view = file_->AsFile();
    // Two readers take turns, so neither may run ahead.
    if (is_plain_) std::setvbuf(view.get(), nullptr, _IONBF, 0);
    std::array<char, PCAP_ERRBUF_SIZE> error{};
    handle_.reset(pcap_fopen_offline(view.get(), error.data()));
    if (!handle_) return InvalidArgument("not a readable capture: {}", error.data());
    std::ignore = view.release();  // libpcap closes it now.
    link_type_ = pcap_datalink(handle_.get());
    snap_length_ = pcap_snapshot(handle_.get());
    return CheckLinkType(link_type_);
  }

  bool Next(RawFrame& frame, absl::Status& error) override {
    return TakePlainRecord(frame) || NextFromLibpcap(handle_.get(), frame, error);
  }

 private:
  bool TakePlainRecord(RawFrame& frame) {
    PcapRecordHeader record{};
    if (!is_plain_ || !file_->Holds(sizeof record)) return false;
    std::memcpy(&record, file_->in_hand().data(), sizeof record);
    const size_t size = sizeof record + record.captured_bytes;
    if (record.fraction > INT32_MAX || size > ReadBuffer::kUsualBytes || !file_->Holds(size))
      return false;
    frame = {.epoch_seconds = record.seconds,
             .microseconds = in_nanoseconds_ ? record.fraction / 1000 : record.fraction,
             .link_type = link_type_,
             .bytes = file_->Take(size).subspan(sizeof record,
                                                std::min(record.captured_bytes, snap_length_)),
             .wire_bytes = record.wire_bytes};
    return true;
  }

  std::unique_ptr<ReadBuffer> file_;
  PcapHandle handle_{nullptr, pcap_close};
  // Version 2.4, in this machine's byte order.
  bool is_plain_ = false;
  bool in_nanoseconds_ = false;
  int link_type_ = 0;
  uint32_t snap_length_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<FrameReader>> OpenPcap(std::unique_ptr<ReadBuffer> file) {
  auto reader = std::make_unique<PcapFile>(std::move(file));
  RETURN_IF_ERROR(reader->Open());
  return reader;
}

}  // namespace driftgate
