#include "lib/capture/libpcap.h"

#include <pcap/pcap.h>

#include "lib/base/text.h"

namespace driftgate {

std::optional<Link> LinkOf(int link_type) {
  constexpr int kRawIpInFiles = 101;
  switch (link_type) {
    case DLT_EN10MB:
      return Link::kEthernet;
    case DLT_LINUX_SLL:
      return Link::kCooked;
    case DLT_LINUX_SLL2:
      return Link::kCooked2;
    case kRawIpInFiles:
    case DLT_RAW:
    case DLT_IPV4:
    case DLT_IPV6:
      return Link::kRawIp;
    case DLT_NULL:
    case DLT_LOOP:
      return Link::kLoopback;
    case DLT_NFLOG:
      return Link::kNflog;
    default:
      return std::nullopt;
  }
}

absl::Status CheckLinkType(int link_type) {
  if (LinkOf(link_type)) return absl::OkStatus();
  const char* name = pcap_datalink_val_to_name(link_type);
  return InvalidArgument(
      "the link type is {} ({}); capture as Ethernet, Linux cooked, raw IP, loopback or NFLOG",
      name != nullptr ? name : "unknown", pcap_datalink_val_to_description_or_dlt(link_type));
}

bool NextFromLibpcap(pcap* handle, RawFrame& frame, absl::Status& error) {
  pcap_pkthdr* header = nullptr;
  const uint8_t* bytes = nullptr;
  const int code = pcap_next_ex(handle, &header, &bytes);
  if (code == PCAP_ERROR) error = DataLoss("{}", Printable(pcap_geterr(handle)));
  if (code != 1) return false;
  frame = {.epoch_seconds = header->ts.tv_sec,
           .microseconds = header->ts.tv_usec,
           .link_type = pcap_datalink(handle),
           .bytes = {bytes, header->caplen},
           .wire_bytes = header->len};
  return true;
}

}  // namespace driftgate
