#include "lib/ingest/formats/netflow/pairing.h"

#include <algorithm>
#include <array>

#include "lib/flow/community_id.h"
#include "lib/flow/feature_sets.h"

namespace driftgate {
namespace {

const FeatureSet& CounterFeatures() {
  static const FeatureSet& features = *FindFeatureSet("counters.v1").value();
  return features;
}

// The one side, if just one, of which `holds` is true.
template <typename Test>
std::optional<size_t> OnlySide(Test holds) {
  if (holds(0) == holds(1)) return std::nullopt;
  return holds(0) ? 0 : 1;
}

// Echo, timestamp, information, address mask and router solicitation; in ICMPv6 each request is
// numbered just below its reply.
bool IsIcmpRequest(uint8_t proto, uint16_t type) {
  if (proto == kIcmp6) return IcmpCounterpart(proto, type) > type;
  return type == 8 || type == 10 || type == 13 || type == 15 || type == 17;
}

// Well known, registered, or where systems choose their clients' ports.
int PortRank(uint16_t port) { return port < 1024 ? 0 : port < 32768 ? 1 : 2; }

// As in the meter, the side that was heard began the flow unless it was answering a SYN. A record
// merges its packets' flags, so only the ports tell a SYN-ACK from a SYN and an ACK.
size_t InitiatorOfOneWay(const ExportRecord& flow, size_t sender) {
  const bool answers = (flow.sent[sender].tcp_flags & (kSyn | kAck)) == (kSyn | kAck) &&
                       PortRank(flow.ends[sender].port) < PortRank(flow.ends[1 - sender].port);
  return answers ? 1 - sender : sender;
}

// `earlier` is the side whose record starts first, if the exporter timed them apart.
size_t InitiatorOf(const ExportRecord& flow, std::optional<size_t> earlier) {
  if (flow.initiator) return *flow.initiator;
  const auto flags = [&](size_t side) { return flow.sent[side].tcp_flags; };
  const auto port = [&](size_t side) { return flow.ends[side].port; };
  if (const auto sender = OnlySide([&](size_t side) { return !flow.sent[side].empty(); }))
    return InitiatorOfOneWay(flow, *sender);
  if (flow.proto == kIcmp || flow.proto == kIcmp6)
    return OnlySide([&](size_t side) { return IsIcmpRequest(flow.proto, port(side)); }).value_or(0);
  if (const auto opener = OnlySide([&](size_t s) { return (flags(s) & (kSyn | kAck)) == kSyn; }))
    return *opener;
  if (earlier) return *earlier;
  // A biflow's source is usually its initiator, so it takes more than a higher port to turn it.
  if (flow.is_biflow) return PortRank(port(0)) < PortRank(port(1)) ? 1 : 0;
  return port(0) < port(1) ? 1 : 0;
}

// Of a flow whose source is `ends[0]`. A record merges the flags of all its packets.
v1::Outcome OutcomeByFlags(const ExportRecord& flow) {
  // No SYN or reset is longer, even with every option and over IPv6.
  constexpr uint64_t kLongestEmptySegment = 100;
  const auto& [client, server] = flow.sent;
  const int flags = client.tcp_flags | server.tcp_flags;
  if (flags == 0) return v1::OUTCOME_UNSPECIFIED;
  // Only a scanner sends neither ACK nor RST without a SYN.
  const bool odd_probe = client.tcp_flags != 0 && (client.tcp_flags & (kAck | kRst)) == 0;
  if ((flags & kSyn) == 0 && !odd_probe) return v1::OUTCOME_MIDSTREAM;
  // Some exporters give the flags of one packet only.
  const bool carried_data = std::ranges::any_of(flow.sent, [](const Traffic& side) {
    return side.packets > 0U && side.bytes / *side.packets > kLongestEmptySegment;
  });
  if (carried_data || (server.tcp_flags & kSyn) != 0) return v1::OUTCOME_ANSWERED;
  const bool acknowledged = (client.tcp_flags & kAck) != 0;
  if (server.empty()) return acknowledged ? v1::OUTCOME_ANSWERED : v1::OUTCOME_UNANSWERED;
  // A biflow may have the flags of both sides in one field. Each SYN then drew one reset.
  const bool refused = server.tcp_flags != 0 ? (server.tcp_flags & kRst) != 0 && !acknowledged
                                             : (flags & (kRst | kPsh | kFin)) == kRst &&
                                                   client.packets == server.packets;
  return refused ? v1::OUTCOME_REFUSED : v1::OUTCOME_ANSWERED;
}

// The fewest packets that could have carried the bytes over Ethernet.
uint64_t FewestPackets(uint64_t bytes) { return bytes / 1500 + (bytes % 1500 != 0 ? 1 : 0); }

}  // namespace

void RecordPairer::Add(const ExportRecord& record, Time now) {
  if (record.is_biflow) return Finish(record);
  const Key key{record.exporter, FlowKey::Of(record.ends[0], record.ends[1], record.proto)};
  if (const Waiting* found = waiting_.Find(key)) {
    const ExportRecord& other = found->record;
    const Duration apart = std::max(record.start, other.start) - std::min(record.end, other.end);
    const bool pairs = other.ends[0] == record.ends[1] && apart <= options_.wait;
    pairs ? Join(other, record) : Finish(other);
    waiting_.Erase(key);
    if (pairs) return;
  }
  if (std::cmp_greater_equal(waiting_.size(), options_.max_waiting)) {
    adjusted_.Add("record_evicted");
    ReleaseOldest();
  }
  waiting_.Add(key, {record, now});
}

void RecordPairer::AdvanceTo(Time now) {
  // In either direction, so that a clock that is set back holds nothing up.
  while (waiting_.size() > 0 &&
         std::chrono::abs(now - waiting_.entries().front().second.since) >= options_.wait) {
    ReleaseOldest();
  }
}

void RecordPairer::Flush() {
  while (waiting_.size() > 0) ReleaseOldest();
}

void RecordPairer::ReleaseOldest() {
  Finish(waiting_.entries().front().second.record);
  waiting_.EraseOldest();
}

void RecordPairer::Join(ExportRecord first, const ExportRecord& second) {
  std::optional<size_t> earlier;
  if (first.start != second.start) earlier = first.start < second.start ? 0 : 1;
  first.sent[1] = second.sent[0];
  first.start = std::min(first.start, second.start);
  first.end = std::max(first.end, second.end);
  Finish(first, earlier);
}

void RecordPairer::Finish(ExportRecord flow, std::optional<size_t> earlier) {
  const Key key{flow.exporter, FlowKey::Of(flow.ends[0], flow.ends[1], flow.proto)};
  const int flags = flow.sent[0].tcp_flags | flow.sent[1].tcp_flags;
  const Endpoint* source = flags != 0 && (flags & kSyn) == 0 ? sources_.Find(key) : nullptr;
  if (source != nullptr ? *source != flow.ends[0] : InitiatorOf(flow, earlier) == 1) {
    std::swap(flow.ends[0], flow.ends[1]);
    std::swap(flow.sent[0], flow.sent[1]);
  }
  flow.outcome = OutcomeByFlags(flow);
  const bool goes_on = (flags & (kFin | kRst)) == 0 && (flow.outcome == v1::OUTCOME_ANSWERED ||
                                                        flow.outcome == v1::OUTCOME_MIDSTREAM);
  if (source == nullptr && goes_on) {
    sources_.Erase(key);
    if (std::cmp_greater(sources_.size(), options_.max_waiting / 4)) sources_.EraseOldest();
    sources_.Add(key, flow.ends[0]);
  }
  ready_.push_back(flow);
}

bool RecordPairer::Take(FlowBatch& batch) {
  if (ready_.empty()) return false;
  const ExportRecord& next = ready_.front();
  const auto& [forward, backward] = next.sent;
  const size_t row = batch.Add();
  FlowRecord& flow = batch.record(row);
  flow = {
      .src_ip = next.ends[0].address,
      .dest_ip = next.ends[1].address,
      .src_port = next.ends[0].port,
      .dest_port = next.ends[1].port,
      .proto = next.proto,
      .start = next.start,
      .end = next.end,
      .packets_fwd = forward.packets.value_or(std::max<uint64_t>(1, FewestPackets(forward.bytes))),
      .packets_bwd = backward.packets.value_or(FewestPackets(backward.bytes)),
      .bytes_fwd = forward.bytes,
      .bytes_bwd = backward.bytes,
      .outcome = next.outcome,
      .exporter = static_cast<uint32_t>(absl::HashOf(next.exporter))};
  CounterFeatures().Compute(flow, {}, batch.numbers(row));
  // An estimate is good enough for the features, but is not passed off as a count.
  flow.packets_fwd = forward.packets;
  flow.packets_bwd = backward.packets;
  ready_.pop_front();
  return true;
}

v1::FeatureSchema ExportSchema() { return CounterFeatures().Schema(); }

}  // namespace driftgate
