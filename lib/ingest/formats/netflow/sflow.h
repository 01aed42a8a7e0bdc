// sFlow version 5, as in sflow.org's sflow_version_5.txt: an agent sends the first bytes of one
// packet in every few thousand.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "lib/capture/packet.h"

namespace driftgate {

struct SflowSample {
  // One packet in this many is sampled.
  uint32_t rate = 0;
  // Why it describes no packet, or "".
  std::string_view skip;
  // Without a time.
  Packet packet;
};

struct SflowDatagram {
  IpAddress agent;
  uint32_t sub_agent = 0;
  uint32_t sequence = 0;
  uint32_t uptime_ms = 0;
  // Its flow samples. Counter samples are passed over.
  std::vector<SflowSample> samples;
  // How many bytes it takes; 0 if it is cut short, and `samples` are those before the cut.
  size_t size = 0;
};

bool BeginsWithSflow(Bytes bytes);

// BeginsWithSflow must hold. The packets point into `bytes`.
SflowDatagram ParseSflow(Bytes bytes);

}  // namespace driftgate
