#include "lib/ingest/formats/netflow/fields.h"

#include <algorithm>
#include <chrono>

#include "lib/flow/community_id.h"

namespace driftgate {
namespace {

using std::chrono::milliseconds;

// Where a start is named, its end is the next number.
enum Element : uint16_t {
  // Reserved in the registry. Here it holds what Cisco ASA alone sends, its extended event.
  kAsaEvent = 0,
  kOctetDeltaCount = 1,
  kPacketDeltaCount = 2,
  kProtocolIdentifier = 4,
  kTcpControlBits = 6,
  kSourceTransportPort = 7,
  kSourceIpv4Address = 8,
  kDestinationTransportPort = 11,
  kDestinationIpv4Address = 12,
  kFlowEndSysUpTime = 21,
  kFlowStartSysUpTime = 22,
  kPostOctetDeltaCount = 23,
  kPostPacketDeltaCount = 24,
  kSourceIpv6Address = 27,
  kDestinationIpv6Address = 28,
  kIcmpTypeCodeIpv4 = 32,
  kSamplingInterval = 34,
  kSamplerRandomInterval = 50,
  kFlowDirection = 61,
  kOctetTotalCount = 85,
  kPacketTotalCount = 86,
  kIcmpTypeCodeIpv6 = 139,
  kFlowId = 148,
  kFlowStartSeconds = 150,
  kFlowStartMilliseconds = 152,
  kFlowStartMicroseconds = 154,
  kFlowStartNanoseconds = 156,
  kFlowStartDeltaMicroseconds = 158,
  kSystemInitTimeMilliseconds = 160,
  kFlowDurationMilliseconds = 161,
  kFlowDurationMicroseconds = 162,
  kIcmpTypeIpv4 = 176,
  kIcmpCodeIpv4 = 177,
  kIcmpTypeIpv6 = 178,
  kIcmpCodeIpv6 = 179,
  kUdpSourcePort = 180,
  kUdpDestinationPort = 181,
  kTcpSourcePort = 182,
  kTcpDestinationPort = 183,
  kPaddingOctets = 210,
  kPostNatDestinationIpv4Address = 226,
  kPostNaptDestinationTransportPort = 228,
  kInitiatorOctets = 231,
  kResponderOctets = 232,
  kFirewallEvent = 233,
  kBiflowDirection = 239,
  kPostNatDestinationIpv6Address = 282,
  kInitiatorPackets = 298,
  kResponderPackets = 299,
  kSamplingPacketInterval = 305,
  kSamplingPacketSpace = 306,
  kSamplingSize = 309,
  kSamplingPopulation = 310,
  kObservationTimeMilliseconds = 323,
};

// Under this enterprise number an element counts the other direction (RFC 5103).
constexpr uint32_t kReverseEnterprise = 29305;

constexpr size_t kStartEdge = 0;
constexpr size_t kEndEdge = 1;
// How far an exporter's clock may be ahead before its times are moved.
constexpr Duration kClockTolerance = std::chrono::minutes(1);

Time FromEpochMilliseconds(uint64_t count) {
  constexpr uint64_t kYear9999 = 253'370'764'800'000;
  return Time(milliseconds(std::min(count, kYear9999)));
}

// Seconds since 1900, which wrap in 2036, and a binary fraction.
Time FromNtp(uint64_t stamp) {
  constexpr uint32_t kSecondsTo1970 = 2'208'988'800;
  const uint32_t whole = static_cast<uint32_t>(stamp >> 32) - kSecondsTo1970;
  const uint64_t micros = ((stamp & UINT32_MAX) * 1'000'000 + (1U << 31)) >> 32;
  return Time(std::chrono::seconds(whole) + Duration(micros));
}

// The counter wraps every 49.7 days, so the shorter way round is taken.
Duration UptimeBetween(uint64_t from_ms, uint64_t to_ms) {
  return milliseconds(static_cast<int32_t>(to_ms - from_ms));
}

bool IsUnset(Bytes address) {
  return std::ranges::all_of(address, [](uint8_t byte) { return byte == 0; });
}

// Cisco ASA has numbers of its own, and before version 9 had one for the event too.
size_t StandardElement(uint16_t element) {
  return element == 33002 ? size_t{kAsaEvent} : element == 40005 ? size_t{kFirewallEvent} : element;
}

}  // namespace

const ExportTemplate& Netflow5Template() {
  static const ExportTemplate layout{.fields = {{0, kSourceIpv4Address, 4},
                                                {0, kDestinationIpv4Address, 4},
                                                {0, kPaddingOctets, 8},
                                                {0, kPacketDeltaCount, 4},
                                                {0, kOctetDeltaCount, 4},
                                                {0, kFlowStartSysUpTime, 4},
                                                {0, kFlowEndSysUpTime, 4},
                                                {0, kSourceTransportPort, 2},
                                                {0, kDestinationTransportPort, 2},
                                                {0, kPaddingOctets, 1},
                                                {0, kTcpControlBits, 1},
                                                {0, kProtocolIdentifier, 1},
                                                {0, kPaddingOctets, 9}}};
  return layout;
}

bool RecordFields::Read(const ExportTemplate& layout, Bytes& bytes) {
  present_.reset();
  Bytes rest = bytes;
  for (const TemplateField& field : layout.fields) {
    size_t length = field.length;
    if (length == TemplateField::kVariable) {
      const size_t prefix = !rest.empty() && rest[0] == 255 ? 3 : 1;
      if (rest.size() < prefix) return false;
      length = prefix == 1 ? rest[0] : Read16(rest, 1);
      rest = rest.subspan(prefix);
    }
    if (rest.size() < length) return false;
    const bool reverse = field.enterprise == kReverseEnterprise;
    const size_t element = StandardElement(field.element);
    if (element < kElements && field.element != 0 && (field.enterprise == 0 || reverse)) {
      const size_t slot = element + (reverse ? kElements : 0);
      // Of a repeated element, the first is the outermost.
      if (!present_[slot]) values_[slot] = rest.first(length);
      present_[slot] = true;
    }
    rest = rest.subspan(length);
  }
  bytes = rest;
  return true;
}

// Any integer may be sent in fewer bytes than its type has.
std::optional<uint64_t> RecordFields::Number(size_t element) const {
  const Bytes value = Value(element);
  if (value.empty() || value.size() > sizeof(uint64_t)) return std::nullopt;
  uint64_t number = 0;
  for (const uint8_t byte : value) number = number << 8 | byte;
  return number;
}

std::optional<uint64_t> RecordFields::Number(std::initializer_list<size_t> elements) const {
  for (const size_t element : elements) {
    if (const auto number = Number(element)) return number;
  }
  return std::nullopt;
}

void RecordFields::Update(DomainOptions& options) const {
  if (const auto boot = Number(kSystemInitTimeMilliseconds)) options.boot_epoch_ms = boot;
  const auto number = [&](size_t element) { return Number(element).value_or(0); };
  // No more packets leave a router than came in.
  if (number(kPacketDeltaCount) > 0 && number(kPostPacketDeltaCount) > number(kPacketDeltaCount))
    options.post_counts_are_replies = true;
  if (const uint64_t taken = number(kSamplingPacketInterval); taken > 0) {
    // Without a space, exporters mean the interval as in NetFlow.
    options.sampling =
        present_[kSamplingPacketSpace] ? 1 + number(kSamplingPacketSpace) / taken : taken;
  } else if (const uint64_t size = number(kSamplingSize); size > 0) {
    options.sampling = number(kSamplingPopulation) / size;
  } else if (const uint64_t interval =
                 std::max(number(kSamplingInterval), number(kSamplerRandomInterval));
             interval > 0) {
    options.sampling = interval;
  }
}

std::string_view RecordFields::ToRecord(const ExportClock& clock, const DomainOptions& options,
                                        ReasonCounts& adjusted, ExportRecord& record) const {
  if (!ReadTuple(record)) return "record_without_tuple";
  ReadNat(record);
  record.event = static_cast<FirewallEvent>(Number(kFirewallEvent).value_or(0));
  if (const auto direction = Number(kFlowDirection)) record.is_egress = *direction == 1;
  const bool counted = ReadTraffic(options, record);
  if (record.event == FirewallEvent::kDenied) {
    if (!counted) record.sent = {Traffic{.packets = 1}, Traffic()};
    record.is_biflow = true;
    record.initiator = 0;
  } else if (record.event == FirewallEvent::kCreated &&
             (!counted || (record.sent[0].empty() && record.sent[1].empty()))) {
    return kConnectionCreated;
  } else if (!counted) {
    return "record_without_counters";
  }
  if (record.proto == kIcmp || record.proto == kIcmp6) ReadIcmp(record);
  ReadTimes(clock, adjusted, record);
  return {};
}

bool RecordFields::ReadTuple(ExportRecord& record) const {
  Bytes source = Value(kSourceIpv4Address);
  Bytes destination = Value(kDestinationIpv4Address);
  // A template may have both families, and leave the one that does not apply at zero.
  const bool v6 = IsUnset(source) && IsUnset(destination) && present_[kSourceIpv6Address];
  if (v6) {
    source = Value(kSourceIpv6Address);
    destination = Value(kDestinationIpv6Address);
  }
  const std::optional<uint64_t> proto = Number(kProtocolIdentifier);
  const size_t size = v6 ? 16 : 4;
  if (source.size() != size || destination.size() != size || !proto) return false;
  record.proto = *proto;
  record.ends = {Endpoint{IpAddress(source)}, Endpoint{IpAddress(destination)}};
  if (record.proto != kTcp && record.proto != kUdp && record.proto != kSctp) return true;

  const bool tcp = record.proto == kTcp;
  const auto from = Number({kSourceTransportPort, tcp ? kTcpSourcePort : kUdpSourcePort});
  const auto to =
      Number({kDestinationTransportPort, tcp ? kTcpDestinationPort : kUdpDestinationPort});
  record.ends[0].port = from.value_or(0);
  record.ends[1].port = to.value_or(0);
  return from && to;
}

// The inside host is the source before translation, and the destination after it. Cisco ASA already
// gives it at both ends, and has the outside address in these fields.
void RecordFields::ReadNat(ExportRecord& record) const {
  if (present_[kAsaEvent]) return;
  Endpoint& to = record.ends[1];
  const size_t size = to.address.bytes().size();
  const Bytes address =
      Value(size == 4 ? kPostNatDestinationIpv4Address : kPostNatDestinationIpv6Address);
  if (address.size() != size || IsUnset(address)) return;
  to.address = IpAddress(address);
  if (const auto port = Number(kPostNaptDestinationTransportPort); port > 0U && to.port != 0)
    to.port = *port;
}

void RecordFields::ReadIcmp(ExportRecord& record) const {
  // softflowd gives requests and replies a biflow each, so one that is half empty is paired like a
  // record of one direction. Its type is that of the side that sent.
  const bool reversed = record.sent[0].empty() && !record.sent[1].empty();
  if (reversed) {
    std::swap(record.ends[0], record.ends[1]);
    std::swap(record.sent[0], record.sent[1]);
  }
  if (record.sent[1].empty() && (reversed || !record.initiator)) {
    record.is_biflow = false;
    record.initiator.reset();
  }
  const auto number = [&](size_t element) {
    return Number({element + (reversed ? kElements : 0), element}).value_or(0);
  };
  uint16_t type_and_code = number(kIcmpTypeCodeIpv4) | number(kIcmpTypeCodeIpv6);
  if (present_[kIcmpTypeIpv4] || present_[kIcmpTypeIpv6]) {
    type_and_code = (number(kIcmpTypeIpv4) | number(kIcmpTypeIpv6)) << 8 | number(kIcmpCodeIpv4) |
                    number(kIcmpCodeIpv6);
  } else if (type_and_code == 0) {
    // The custom of NetFlow v5.
    type_and_code = number(kDestinationTransportPort);
  }
  const uint8_t type = type_and_code >> 8;
  record.ends[0].port = type;
  record.ends[1].port = IcmpCounterpart(record.proto, type).value_or(type_and_code & 0xff);
}

// The registry has them count the same packets as they leave, which are as many or slightly fewer.
// nProbe and its like put the reply's counts there.
bool RecordFields::PostCountsAreReplies(const DomainOptions& options) const {
  const uint64_t before = Number(kOctetDeltaCount).value_or(0);
  const uint64_t after = Number(kPostOctetDeltaCount).value_or(0);
  const bool same_packets = Number(kPostPacketDeltaCount) == Number(kPacketDeltaCount);
  const bool alike = after <= before ? after >= before - before / 10
                                     : same_packets && after - before <= before / 10;
  return before > 0 && after > 0 && (options.post_counts_are_replies || !alike);
}

bool RecordFields::ReadTraffic(const DomainOptions& options, ExportRecord& record) const {
  const auto flags = [&](size_t element) -> uint8_t {
    return record.proto == kTcp ? Number(element).value_or(0) : 0;
  };
  const auto traffic = [&](size_t way) {
    const auto packets = Number({way + kPacketDeltaCount, way + kPacketTotalCount});
    const auto bytes = Number({way + kOctetDeltaCount, way + kOctetTotalCount});
    return bytes ? std::optional(Traffic{packets, *bytes, flags(way + kTcpControlBits)})
                 : std::nullopt;
  };
  std::optional<Traffic> forward = traffic(0);
  std::optional<Traffic> reverse = traffic(kElements);
  record.counts_are_totals = forward && !present_[kOctetDeltaCount];
  if (const auto bytes = Number(kInitiatorOctets); bytes && !forward) {
    record.sent = {Traffic{Number(kInitiatorPackets), *bytes},
                   Traffic{Number(kResponderPackets), Number(kResponderOctets).value_or(0)}};
    record.is_biflow = true;
    record.initiator = 0;
    if (record.event == FirewallEvent::kUpdated || record.event == FirewallEvent::kDeleted)
      record.connection_id = Number(kFlowId);
    return true;
  }
  if (!reverse && PostCountsAreReplies(options))
    reverse = {Number(kPostPacketDeltaCount), *Number(kPostOctetDeltaCount)};
  // An exporter that meters on the way out has only these.
  if (const auto bytes = Number(kPostOctetDeltaCount); bytes && (!forward || forward->empty())) {
    forward = {Number(kPostPacketDeltaCount), *bytes, flags(kTcpControlBits)};
  }
  if (!forward) return false;
  record.sent = {*forward, reverse.value_or(Traffic())};
  record.is_biflow = reverse.has_value();
  if (const uint64_t side = Number(kBiflowDirection).value_or(0); side == 1 || side == 2) {
    record.initiator = side - 1;
  }
  // Where packets are not counted, a connection that carried no payload has no bytes either.
  return !forward->packets || !record.sent[0].empty() || !record.sent[1].empty();
}

std::optional<Time> RecordFields::ReadTime(size_t edge, const ExportClock& clock) const {
  if (const auto ntp = Number({kFlowStartMicroseconds + edge, kFlowStartNanoseconds + edge}))
    return FromNtp(*ntp);
  if (const auto ms = Number(kFlowStartMilliseconds + edge)) return FromEpochMilliseconds(*ms);
  if (const auto ago = Number(kFlowStartDeltaMicroseconds + edge))
    return clock.exported - Duration(*ago & UINT32_MAX);
  if (const auto uptime = Number(edge == kEndEdge ? kFlowEndSysUpTime : kFlowStartSysUpTime);
      uptime && clock.uptime_ms) {
    return clock.exported + UptimeBetween(*clock.uptime_ms, *uptime);
  }
  if (const auto whole = Number(kFlowStartSeconds + edge))
    return FromEpochMilliseconds((*whole & UINT32_MAX) * 1000);
  return std::nullopt;
}

void RecordFields::ReadTimes(const ExportClock& clock, ReasonCounts& adjusted,
                             ExportRecord& record) const {
  std::optional<Duration> length;
  if (const auto us = Number(kFlowDurationMicroseconds)) {
    length = Duration(*us & UINT32_MAX);
  } else if (const auto ms = Number(kFlowDurationMilliseconds)) {
    length = milliseconds(*ms & UINT32_MAX);
  } else if (const auto first = Number(kFlowStartSysUpTime), last = Number(kFlowEndSysUpTime);
             first && last) {
    length = UptimeBetween(*first, *last);
  }
  const std::optional<Time> start = ReadTime(kStartEdge, clock);
  std::optional<Time> end = ReadTime(kEndEdge, clock);
  if (!end && start && length) end = *start + *length;
  if (const auto seen = Number(kObservationTimeMilliseconds); seen && !end)
    end = FromEpochMilliseconds(*seen);
  if (!end) adjusted.Add("end_taken_from_export");

  record.end = end.value_or(clock.exported);
  record.start = start.value_or(record.end - length.value_or(Duration()));
  if (record.end < record.start) {
    adjusted.Add("end_before_start");
    record.end = record.start;
  }
  // Event time never goes back, so one flow from the future would stall every window.
  if (record.end > clock.now + kClockTolerance || record.start < Time()) {
    adjusted.Add("impossible_time");
    record.start = std::max(Time(), clock.now - (record.end - record.start));
    record.end = clock.now;
  }
}

}  // namespace driftgate
