// What files and interfaces both ask of libpcap.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "lib/capture/decode.h"
#include "lib/capture/frame_reader.h"

struct pcap;

namespace driftgate {

using PcapHandle = std::unique_ptr<pcap, void (*)(pcap*)>;

// Nothing for a link type that is not decoded.
std::optional<Link> LinkOf(int link_type);
// Refuses such a link type by its name.
absl::Status CheckLinkType(int link_type);

// As FrameReader::Next.
bool NextFromLibpcap(pcap* handle, RawFrame& frame, absl::Status& error);

}  // namespace driftgate
