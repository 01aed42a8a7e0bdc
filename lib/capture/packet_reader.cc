#include "lib/capture/packet_reader.h"

#include <poll.h>

#include <array>
#include <utility>

#include <pcap/pcap.h>

#include "lib/base/text.h"
#include "lib/capture/name_reader.h"

namespace driftgate {
namespace {

// Room for the headers of nested tunnels, and then as much of a message as names are looked for in.
constexpr int kSnapLength = 512 + NameReader::kMaxMessageBytes;

std::optional<Link> LinkOf(int type) {
  switch (type) {
    case DLT_EN10MB:
      return Link::kEthernet;
    case DLT_LINUX_SLL:
      return Link::kCooked;
    case DLT_LINUX_SLL2:
      return Link::kCooked2;
    case DLT_RAW:
    case DLT_IPV4:
    case DLT_IPV6:
      return Link::kRawIp;
    case DLT_NULL:
    case DLT_LOOP:
      return Link::kLoopback;
    default:
      return std::nullopt;
  }
}

absl::Status CompileFilter(pcap_t* handle, const std::string& filter, bool install) {
  bpf_program program{};
  const bool done = pcap_compile(handle, &program, filter.c_str(), 1, PCAP_NETMASK_UNKNOWN) == 0 &&
                    (!install || pcap_setfilter(handle, &program) == 0);
  pcap_freecode(&program);
  if (done) return absl::OkStatus();
  return InvalidArgument("capture.filter {}: {}; `man pcap-filter` gives the syntax", Quote(filter),
                         Printable(pcap_geterr(handle)));
}

absl::Status ActivationError(pcap_t* handle, int code) {
  switch (code) {
    case PCAP_ERROR_PERM_DENIED:
    case PCAP_ERROR_PROMISC_PERM_DENIED:
      return absl::PermissionDeniedError(
          "capturing needs CAP_NET_RAW; under systemd, install the drop-in capture.conf");
    case PCAP_ERROR_NO_SUCH_DEVICE:
      return NotFound("there is no such interface; `ip link` lists them");
    case PCAP_ERROR_IFACE_NOT_UP:
      return FailedPrecondition("the interface is down; `ip link set NAME up` raises it");
    default:
      return FailedPrecondition("cannot capture: {}", Printable(pcap_geterr(handle)));
  }
}

}  // namespace

absl::Status CheckFilter(const std::string& filter) {
  const std::unique_ptr<pcap_t, decltype(&pcap_close)> handle(
      pcap_open_dead(DLT_EN10MB, kSnapLength), pcap_close);
  return CompileFilter(handle.get(), filter, /*install=*/false);
}

PacketReader::PacketReader(std::unique_ptr<CaptureFile> file, Handle handle, Link link)
    : file_(std::move(file)),
      handle_(std::move(handle)),
      link_(link),
      snap_length_(pcap_snapshot(handle_.get())) {}

absl::StatusOr<PacketReader> PacketReader::Over(std::unique_ptr<CaptureFile> file, Handle handle) {
  const int type = pcap_datalink(handle.get());
  if (const std::optional<Link> link = LinkOf(type))
    return PacketReader(std::move(file), std::move(handle), *link);
  const char* name = pcap_datalink_val_to_name(type);
  return InvalidArgument(
      "the link type is {} ({}); capture as Ethernet, Linux cooked, raw IP or loopback",
      name != nullptr ? name : "unknown", pcap_datalink_val_to_description_or_dlt(type));
}

absl::StatusOr<PacketReader> PacketReader::OpenFile(File file) {
  return OpenFile(ReadingOf(std::move(file)));
}

absl::StatusOr<PacketReader> PacketReader::OpenFile(ReadBytes read) {
  auto capture = std::make_unique<CaptureFile>(std::move(read));
  File file = capture->AsFile();
  std::array<char, PCAP_ERRBUF_SIZE> error{};
  Handle handle(pcap_fopen_offline(file.get(), error.data()), pcap_close);
  if (!handle) return InvalidArgument("not a readable capture: {}", error.data());
  std::ignore = file.release();  // libpcap closes it now.
  return Over(std::move(capture), std::move(handle));
}

absl::StatusOr<PacketReader> PacketReader::OpenInterface(const std::string& name,
                                                         const InterfaceOptions& options) {
  std::array<char, PCAP_ERRBUF_SIZE> error{};
  Handle handle(pcap_create(name.c_str(), error.data()), pcap_close);
  if (!handle) return FailedPrecondition("cannot capture: {}", Printable(error.data()));
  pcap_t* raw = handle.get();
  pcap_set_snaplen(raw, kSnapLength);
  pcap_set_promisc(raw, options.promiscuous ? 1 : 0);
  pcap_set_buffer_size(raw, options.buffer_megabytes << 20);
  pcap_set_timeout(raw, kDeliveryDelay / std::chrono::milliseconds(1));
  if (const int code = pcap_activate(raw); code < 0) return ActivationError(raw, code);
  // Even an empty filter is installed: it is what tells the kernel the snap length.
  RETURN_IF_ERROR(CompileFilter(raw, options.filter, /*install=*/true));
  if (pcap_setnonblock(raw, 1, error.data()) != 0) {
    return FailedPrecondition("cannot capture: {}", Printable(error.data()));
  }
  return Over(nullptr, std::move(handle));
}

const uint8_t* PacketReader::AskLibpcap(pcap_pkthdr& header) {
  pcap_pkthdr* given = nullptr;
  const uint8_t* bytes = nullptr;
  if (const int code = pcap_next_ex(handle_.get(), &given, &bytes); code != 1) {
    const std::string_view cause = pcap_geterr(handle_.get());
    const bool mixed = cause.find("different from") != std::string_view::npos;
    status_ = code != PCAP_ERROR
                  ? absl::OkStatus()
                  : DataLoss("cannot read past packet {}: {}{}", frames_, Printable(cause),
                             mixed ? "; the interfaces of one file must agree in link type and "
                                     "snap length, so split it by interface"
                                   : "");
    return nullptr;
  }
  header = *given;
  return bytes;
}

PacketReader::Result PacketReader::Next(Packet& packet, ReadReport& report) {
  pcap_pkthdr header{};
  const uint8_t* bytes = file_ ? file_->TakeRecord(snap_length_, header) : nullptr;
  if (bytes == nullptr) bytes = AskLibpcap(header);
  if (bytes == nullptr) return Result::kNothing;
  ++frames_;
  // Only pcapng can hold a later time than pcap's 32 bits, and it does so by mistake. Wrapping
  // keeps the gaps between such packets.
  const auto seconds = static_cast<uint32_t>(header.ts.tv_sec);
  if (header.ts.tv_sec > UINT32_MAX || header.ts.tv_sec < INT32_MIN)
    report.adjusted.Add("impossible_time");
  packet.time = Time(std::chrono::seconds(seconds)) + Duration(header.ts.tv_usec);
  const std::string_view skip =
      header.ts.tv_usec < 0 ? "bad_time"
                            : DecodeFrame(link_, {bytes, header.caplen}, header.len, packet);
  if (skip.empty()) return Result::kPacket;
  report.skipped.Add(skip);
  return Result::kSkipped;
}

void PacketReader::Await(Duration wait) {
  pollfd queue{.fd = pcap_get_selectable_fd(handle_.get()), .events = POLLIN};
  poll(&queue, 1, static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(wait).count()));
}

uint32_t PacketReader::TakeDrops() {
  pcap_stat counts{};
  if (pcap_stats(handle_.get(), &counts) != 0) return 0;
  return counts.ps_drop - std::exchange(drops_, counts.ps_drop);
}

}  // namespace driftgate
