#pragma once

#include <cstdint>
#include <string>

#include "lib/base/status.h"
#include "lib/base/time.h"

namespace driftgate {

// The meter's memory stays under this much for each of `max_flows`, plus a megabyte for fragments.
inline constexpr int64_t kMeterBytesPerFlow = 512;

struct MeterOptions {
  // A flow ends after this long without a packet.
  Duration idle = std::chrono::seconds(120);
  // A longer conversation is cut into flows of this length.
  Duration active = std::chrono::seconds(300);
  // With this many flows open, a new one ends the one that has been quiet longest.
  int max_flows = 262'144;
};

struct InterfaceOptions {
  // In the syntax of pcap-filter(7). Everything passes if it is empty.
  std::string filter;
  // A mirror port's frames are addressed to others.
  bool promiscuous = true;
  // What the kernel holds while the reader is busy.
  int buffer_megabytes = 32;
  // The kernel deals the flows out to so many threads, each with a buffer and a meter of its own.
  int workers = 1;
};

// Refuses a filter that no Ethernet interface would take.
absl::Status CheckFilter(const std::string& filter);

}  // namespace driftgate
