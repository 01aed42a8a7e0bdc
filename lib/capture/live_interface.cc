#include "lib/capture/live_interface.h"

#include <linux/if_packet.h>
#include <net/if.h>
#include <poll.h>
#include <sys/ioctl.h>

#include <array>
#include <system_error>

#include <pcap/pcap.h>

#include "lib/base/text.h"
#include "lib/capture/name_reader.h"

namespace driftgate {
namespace {

// Room for the headers of nested tunnels, and then as much of a message as names are looked for in.
constexpr int kSnapLength = 512 + NameReader::kMaxMessageBytes;
constexpr std::string_view kAnyInterface = "any";

absl::Status InterfaceIsDown() {
  return FailedPrecondition("the interface is down; `ip link set NAME up` raises it");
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
      return InterfaceIsDown();
    default:
      return FailedPrecondition(
          "cannot capture: {}",
          Printable(code == PCAP_ERROR ? pcap_geterr(handle) : pcap_statustostr(code)));
  }
}

}  // namespace

absl::Status CheckFilter(const std::string& filter) {
  const PcapHandle handle(pcap_open_dead(DLT_EN10MB, kSnapLength), pcap_close);
  return CompileFilter(handle.get(), filter, /*install=*/false);
}

absl::StatusOr<std::shared_ptr<LiveInterface>> LiveInterface::Open(
    const std::string& name, const InterfaceOptions& options) {
  std::array<char, PCAP_ERRBUF_SIZE> error{};
  PcapHandle handle(pcap_create(name.c_str(), error.data()), pcap_close);
  if (!handle) return FailedPrecondition("cannot capture: {}", Printable(error.data()));
  pcap_t* raw = handle.get();
  pcap_set_snaplen(raw, kSnapLength);
  pcap_set_promisc(raw, options.promiscuous ? 1 : 0);
  pcap_set_buffer_size(raw, options.buffer_megabytes << 20);
  pcap_set_timeout(raw, kDeliveryDelay / std::chrono::milliseconds(1));
  if (const int code = pcap_activate(raw); code < 0) return ActivationError(raw, code);
  RETURN_IF_ERROR(CheckLinkType(pcap_datalink(raw)));
  // Even an empty filter is installed: it is what tells the kernel the snap length.
  RETURN_IF_ERROR(CompileFilter(raw, options.filter, /*install=*/true));
  if (pcap_setnonblock(raw, 1, error.data()) != 0) {
    return FailedPrecondition("cannot capture: {}", Printable(error.data()));
  }
  std::shared_ptr<LiveInterface> live(
      new LiveInterface(std::move(handle), name, options.promiscuous));
  // A link without a carrier is opened all the same, so that its first packet is not missed.
  live->Check(Time::max()).IgnoreError();
  return live;
}

// The kernel picks the id, since a group of Suricata's or Zeek's with the same one would give us
// some of their packets. Fragments are put together first, as only the first has the ports.
absl::Status FanoutGroup::Join(int socket) {
  const std::lock_guard lock(mutex_);
  const uint32_t mode =
      PACKET_FANOUT_HASH | PACKET_FANOUT_FLAG_DEFRAG | (id_ ? 0 : PACKET_FANOUT_FLAG_UNIQUEID);
  uint32_t group = mode << 16U | id_.value_or(0);
  socklen_t size = sizeof group;
  if (setsockopt(socket, SOL_PACKET, PACKET_FANOUT, &group, size) != 0 ||
      getsockopt(socket, SOL_PACKET, PACKET_FANOUT, &group, &size) != 0) {
    return FailedPrecondition("cannot share its packets among capture.workers: {}",
                              std::generic_category().message(errno));
  }
  id_ = static_cast<uint16_t>(group);
  return absl::OkStatus();
}

absl::Status LiveInterface::Join(FanoutGroup& group, bool first) {
  RETURN_IF_ERROR(group.Join(pcap_fileno(handle_.get())));
  counts_card_drops_ = first;
  if (!first) copies_until_ = WallTime();
  return absl::OkStatus();
}

bool LiveInterface::Next(RawFrame& frame, absl::Status& error) {
  while (NextFromLibpcap(handle_.get(), frame, error)) {
    if (!copies_until_) return true;
    const Time time(std::chrono::seconds(frame.epoch_seconds) + Duration(frame.microseconds));
    // Any earlier, and the clock has been set back.
    if (time < *copies_until_ && *copies_until_ - time < std::chrono::seconds(1)) continue;
    copies_until_.reset();
    return true;
  }
  return false;
}

void LiveInterface::Await(Duration wait) {
  pollfd queue{.fd = pcap_get_selectable_fd(handle_.get()), .events = POLLIN};
  poll(&queue, 1, static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(wait).count()));
}

absl::Status LiveInterface::Check(Time now) {
  if (name_ == kAnyInterface) {
    const Time second = std::chrono::floor<std::chrono::seconds>(now);
    if (promiscuous_ && std::exchange(listed_at_, second) != second) MakeAllPromiscuous();
    return absl::OkStatus();
  }
  const int socket = pcap_fileno(handle_.get());
  ifreq request{};
  name_.copy(request.ifr_name, IFNAMSIZ - 1);
  if (ioctl(socket, SIOCGIFMTU, &request) == 0) mtu_ = request.ifr_mtu;
  // Such as nflog:1, which the kernel does not list. libpcap reports an interface that is gone.
  if (ioctl(socket, SIOCGIFFLAGS, &request) != 0) return absl::OkStatus();
  if ((request.ifr_flags & IFF_UP) == 0) return InterfaceIsDown();
  if ((request.ifr_flags & IFF_RUNNING) == 0)
    return FailedPrecondition("the interface has no carrier; check its cable and the switch port");
  return absl::OkStatus();
}

// libpcap does not do this for `any`. The kernel undoes it when the socket is closed.
void LiveInterface::MakeAllPromiscuous() {
  const std::unique_ptr<struct if_nameindex, decltype(&if_freenameindex)> all(if_nameindex(),
                                                                              if_freenameindex);
  if (!all) return;
  std::set<unsigned> done;
  for (const auto* each = all.get(); each->if_index != 0; ++each) {
    const packet_mreq request{.mr_ifindex = static_cast<int>(each->if_index),
                              .mr_type = PACKET_MR_PROMISC};
    if (listed_.contains(each->if_index) ||
        setsockopt(pcap_fileno(handle_.get()), SOL_PACKET, PACKET_ADD_MEMBERSHIP, &request,
                   sizeof request) == 0)
      done.insert(each->if_index);
  }
  listed_ = std::move(done);
}

void LiveInterface::CountDrops(ReasonCounts& skipped) {
  pcap_stat counts{};
  if (pcap_stats(handle_.get(), &counts) != 0) return;
  const auto count = [&](std::string_view reason, uint32_t total, uint32_t& counted) {
    // A card's counter goes back when its driver is reset.
    for (auto added = static_cast<int32_t>(total - std::exchange(counted, total)); added > 0;
         --added)
      skipped.Add(reason);
  };
  count("kernel_drop", counts.ps_drop, kernel_drops_);
  if (counts_card_drops_) count("interface_drop", counts.ps_ifdrop, card_drops_);
}

}  // namespace driftgate
