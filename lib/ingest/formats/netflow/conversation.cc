#include "lib/ingest/formats/netflow/conversation.h"

#include <algorithm>

#include "lib/flow/community_id.h"

namespace driftgate {
namespace {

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

// As in the meter, the side that was heard began the flow unless it was answering a SYN. A record
// merges its packets' flags, so only the ports tell a SYN-ACK from a SYN and an ACK.
size_t InitiatorOfOneWay(const ExportRecord& flow, size_t sender) {
  const Traffic& sent = flow.sent[sender];
  const int rank = PortRank(flow.ends[sender].port) - PortRank(flow.ends[1 - sender].port);
  const bool accepts = (sent.tcp_flags & (kSyn | kAck)) == (kSyn | kAck) && rank < 0;
  const bool refuses = sent.only_resets() && rank <= 0;
  return accepts || refuses ? 1 - sender : sender;
}

}  // namespace

int PortRank(uint16_t port) { return port < 1024 ? 0 : port < 32768 ? 1 : 2; }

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

size_t InitiatorOf(const ExportRecord& flow) {
  if (flow.initiator) return *flow.initiator;
  const auto flags = [&](size_t side) { return flow.sent[side].tcp_flags; };
  const auto port = [&](size_t side) { return flow.ends[side].port; };
  const bool has_ports = flow.proto == kTcp || flow.proto == kUdp || flow.proto == kSctp;
  // Which packets were sampled, and which of them first, is chance.
  const bool by_chance = flow.is_sampled && has_ports;
  if (const auto sender = OnlySide([&](size_t side) { return !flow.sent[side].empty(); });
      sender && (!by_chance || PortRank(port(0)) == PortRank(port(1)))) {
    return InitiatorOfOneWay(flow, *sender);
  }
  if (flow.proto == kIcmp || flow.proto == kIcmp6)
    return OnlySide([&](size_t side) { return IsIcmpRequest(flow.proto, port(side)); }).value_or(0);
  if (const auto opener = OnlySide([&](size_t s) { return (flags(s) & (kSyn | kAck)) == kSyn; }))
    return *opener;
  if (flow.earlier && !by_chance) return *flow.earlier;
  // A biflow's source is usually its initiator, so it takes more than a higher port to turn it.
  if (flow.is_biflow) return PortRank(port(0)) < PortRank(port(1)) ? 1 : 0;
  return port(0) < port(1) ? 1 : 0;
}

void ConversationJudge::Judge(ExportRecord& flow) {
  const ConversationKey key = flow.key();
  const int flags = flow.sent[0].tcp_flags | flow.sent[1].tcp_flags;
  const bool is_later_part = flow.continues || (flags != 0 && (flags & kSyn) == 0);
  const Endpoint* source = is_later_part && !flow.initiator ? sources_.Find(key) : nullptr;
  if (source != nullptr ? *source != flow.ends[0] : ClientOf(flow) == 1) {
    std::swap(flow.ends[0], flow.ends[1]);
    std::swap(flow.sent[0], flow.sent[1]);
  }
  flow.outcome = OutcomeOf(flow);
  const bool is_open =
      flow.outcome == v1::OUTCOME_ANSWERED || flow.outcome == v1::OUTCOME_MIDSTREAM;
  if (source == nullptr && is_open && flags != 0 && (flags & (kFin | kRst)) == 0)
    sources_.Put(key, flow.ends[0], limit_);
}

size_t ConversationJudge::ClientOf(const ExportRecord& flow) const {
  const size_t side = InitiatorOf(flow);
  const bool is_lone_datagram = flow.proto == kUdp && !flow.initiator && !flow.sent[side].empty() &&
                                flow.sent[1 - side].empty();
  return is_lone_datagram && sides_.IsUnseenRequestsReply(flow.ends[side], flow.ends[1 - side])
             ? 1 - side
             : side;
}

v1::Outcome ConversationJudge::OutcomeOf(const ExportRecord& flow) {
  const auto& [client, server] = flow.sent;
  if (flow.event == FirewallEvent::kDenied) return v1::OUTCOME_REFUSED;
  if (flow.continues && flow.proto == kTcp) return v1::OUTCOME_MIDSTREAM;
  if (flow.is_sampled) return OutcomeOfSamples(flow);
  const v1::Outcome outcome = OutcomeByFlags(flow);
  // More packets than a handshake that fails has.
  if (outcome == v1::OUTCOME_ANSWERED && std::max(client.packets, server.packets) > 2U &&
      ((client.tcp_flags | server.tcp_flags) & (kPsh | kFin)) != 0)
    sides_.CountConnection(!client.empty() && !server.empty());
  if (outcome != v1::OUTCOME_UNSPECIFIED) return outcome;
  // A firewall that counts no packets counts only payload, which follows a handshake.
  const bool answered = flow.proto == kTcp
                            ? flow.connection_id && !client.packets && client.bytes > 0
                            : sides_.one_sided();
  return answered ? v1::OUTCOME_ANSWERED : outcome;
}

// That no answer was sampled proves nothing. But connections that work have many more packets than
// SYNs, so a host that is seen sending little else is scanning.
v1::Outcome ConversationJudge::OutcomeOfSamples(const ExportRecord& flow) {
  // If one sample in four is a SYN, so long a lead comes up about once in 40 million flows.
  constexpr int kScannersLead = 16;
  const v1::Outcome outcome = OutcomeByFlags(flow);
  if (outcome == v1::OUTCOME_UNSPECIFIED) return v1::OUTCOME_ANSWERED;
  const IpAddress& host = flow.ends[0].address;
  int* lead = lone_syn_leads_.Find(host);
  if (outcome != v1::OUTCOME_UNANSWERED) {
    if (lead != nullptr && outcome != v1::OUTCOME_REFUSED && !flow.sent[1].only_resets())
      *lead = std::max(0, *lead - 1);
    return outcome;
  }
  if (lead == nullptr) lead = &lone_syn_leads_.Put(host, 0, limit_);
  *lead = std::min(*lead + 1, 2 * kScannersLead);
  return *lead >= kScannersLead ? outcome : v1::OUTCOME_ANSWERED;
}

}  // namespace driftgate
