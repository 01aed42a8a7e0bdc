// Payloads through the DNS, TLS and HTTP parsers and the joining of segments.
#include <vector>

#include "lib/capture/name_reader.h"

namespace driftgate {
namespace {

// Each packet is a byte of choices, a byte of length and that much payload.
void ReadNamesIn(Bytes input) {
  const std::array<uint8_t, 4> address = {10, 0, 0, 1};
  NameReader names;
  Packet packet{.from = {IpAddress(address), 53}, .to = {IpAddress(address), 53}};
  for (ByteCursor in(input); in.ok();) {
    const uint8_t choices = in.Take8();
    const Bytes taken = in.Take(in.Take8());
    // A copy, so that a sanitizer sees any read past it.
    const std::vector<uint8_t> payload(taken.begin(), taken.end());
    packet.time += std::chrono::seconds(choices >> 4);
    packet.proto = (choices & 1) != 0 ? kUdp : kTcp;
    packet.tcp_sequence += packet.payload_bytes - (choices & 6);
    packet.payload = payload;
    packet.payload_bytes = payload.size() + (choices & 8);
    names.Add(packet);
  }
  names.Flush();
  while (const std::optional<NameSighting> seen = names.Take()) {
    Require(!seen->name.empty() && seen->name.size() <= 253, "a name has a name's length");
    Require(std::ranges::all_of(seen->name, [](char c) { return c > ' ' && c <= '~'; }),
            "a name is printable");
    Require(seen->addresses.size() <= kMaxNamedAddresses, "a name has few addresses");
  }
}

}  // namespace
}  // namespace driftgate

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  driftgate::ReadNamesIn({data, size});
  return 0;
}
