#include "lib/capture/dns.h"

#include "lib/flow/sighting.h"

namespace driftgate {
namespace {

constexpr size_t kDnsHeaderBytes = 12;
constexpr size_t kMaxLabelBytes = 63;
constexpr size_t kMaxWireNameBytes = 255;

// The first name of a message has no earlier one to point to, so it is never compressed.
bool ReadQuestionName(ByteCursor& in, std::string& name) {
  for (uint8_t size = in.Take8(); size > 0; size = in.Take8()) {
    if (size > kMaxLabelBytes || name.size() + size > kMaxWireNameBytes) return false;
    if (!name.empty()) name += '.';
    name += TextOf(in.Take(size));
  }
  return in.ok();
}

// A pointer ends a name. None is followed, so none can loop.
void SkipOwnerName(ByteCursor& in) {
  uint8_t size = in.Take8();
  for (; size > 0 && size <= kMaxLabelBytes; size = in.Take8()) in.Take(size);
  if (size > 0) in.Take8();
}

void ReadAddresses(ByteCursor& in, int answers, std::vector<IpAddress>& addresses) {
  constexpr uint16_t kTypeA = 1;
  constexpr uint16_t kTypeAaaa = 28;
  for (; answers > 0 && in.ok() && addresses.size() < kMaxNamedAddresses; --answers) {
    SkipOwnerName(in);
    const uint16_t type = in.Take16();
    in.Take(6);  // The class and the time to live.
    const Bytes data = in.Take(in.Take16());
    if ((type == kTypeA && data.size() == 4) || (type == kTypeAaaa && data.size() == 16))
      addresses.emplace_back(data);
  }
}

}  // namespace

std::optional<DnsMessage> ParseDns(Bytes bytes) {
  constexpr int kNameError = 3;
  if (bytes.size() < kDnsHeaderBytes) return std::nullopt;
  const int opcode = bytes[2] >> 3 & 0x0f;
  if (opcode != 0 || Read16(bytes, 4) != 1) return std::nullopt;
  DnsMessage message{.id = Read16(bytes, 0), .is_response = (bytes[2] & 0x80) != 0};
  ByteCursor in(bytes.subspan(kDnsHeaderBytes));
  if (!ReadQuestionName(in, message.name)) return std::nullopt;
  message.query_type = in.Take16();
  in.Take16();  // The class.
  if (!in.ok()) return std::nullopt;
  if (message.is_response) {
    message.no_such_name = (bytes[3] & 0x0f) == kNameError;
    ReadAddresses(in, Read16(bytes, 6), message.addresses);
  }
  return message;
}

}  // namespace driftgate
