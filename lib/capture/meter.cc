#include "lib/capture/meter.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace driftgate {
namespace {

// How long a closed TCP flow waits for its last ACK and for retransmissions.
constexpr Duration kLinger = std::chrono::seconds(2);
// A longer silence is believed only once a second packet bears it out.
constexpr Duration kLeap = std::chrono::seconds(10);

int Handshake(const Packet& packet) { return packet.tcp_flags & (kSyn | kAck); }

// Zero if they are equal. Which way a packet goes is unpredictable, so this has no branch.
uint64_t Difference(const Endpoint& a, const Endpoint& b) {
  const auto ours = a.address.words();
  const auto theirs = b.address.words();
  return (ours[0] ^ theirs[0]) | (ours[1] ^ theirs[1]) | (a.port ^ b.port) |
         (a.address.bytes().size() ^ b.address.bytes().size());
}

size_t HashOfTuple(const Packet& packet) {
  const auto of = [&](const Endpoint& end) {
    const auto words = end.address.words();
    return absl::HashOf(words[0], words[1], uint32_t{end.port} << 8 | packet.proto);
  };
  return of(packet.from) + of(packet.to);
}

// An iterator of a list is the address of its node, which begins with the two links. Nothing but
// speed depends on that, and any address may be prefetched.
template <typename Iterator>
void PrefetchLinks(Iterator node) {
  __builtin_prefetch(std::bit_cast<const char*>(node));
}

template <typename Iterator>
void PrefetchNode(Iterator node) {
  constexpr size_t kCacheLineBytes = 64;
#pragma GCC unroll 8
  for (size_t at = 0; at < sizeof(*node) + kCacheLineBytes; at += kCacheLineBytes)
    __builtin_prefetch(std::bit_cast<const char*>(node) + at);
}

}  // namespace

void MeteredFlow::AddTo(FlowBatch& batch, const FeatureSet& features) const {
  const size_t row = batch.Add();
  features.Compute(record, packets, batch.numbers(row));
  batch.record(row) = record;
}

bool FlowMeter::Equal::operator()(List::iterator entry, const Search& search) const {
  const Packet& packet = search.packet;
  const size_t way = entry->WayOf(packet);
  return (Difference(packet.from, entry->ends[way]) |
          Difference(packet.to, entry->ends[1 - way])) == 0 &&
         packet.proto == entry->proto;
}

size_t FlowMeter::Entry::WayOf(const Packet& packet) const {
  return static_cast<size_t>(Difference(packet.from, ends[0]) != 0);
}

// A SYN that is repeated, or that crosses another or its answer, belongs to the same flow.
bool FlowMeter::Entry::IsReopenedBy(const Packet& packet) const {
  if (Handshake(packet) != kSyn) return false;
  const bool past_handshake = packets[0] + packets[1] > stats.syn;
  return closed || (past_handshake && syn_sequence != packet.tcp_sequence);
}

v1::Outcome FlowMeter::Entry::Outcome() const {
  if (proto != kTcp)
    return continues || on_one_sided_link ? v1::OUTCOME_ANSWERED : v1::OUTCOME_UNSPECIFIED;
  if (continues || !opening) return v1::OUTCOME_MIDSTREAM;
  if (accepted) return v1::OUTCOME_ANSWERED;
  return packets[1] > 0 ? v1::OUTCOME_REFUSED : v1::OUTCOME_UNANSWERED;
}

void FlowMeter::Add(const Packet& packet) {
  if (!packet.fragment) return Admit({packet, HashOfTuple(packet)});
  for (const Packet& matched : fragments_.Add(packet)) Admit({matched, HashOfTuple(matched)});
}

void FlowMeter::Add(std::span<const Packet> packets) {
  std::array<size_t, kPrefetchPackets> hashes;
  while (!packets.empty()) {
    const auto group = packets.first(std::min(packets.size(), kPrefetchPackets));
    packets = packets.subspan(group.size());
    Prefetch(group, hashes);
    for (size_t i = 0; i < group.size(); ++i)
      group[i].fragment ? Add(group[i]) : Admit({group[i], hashes[i]});
  }
}

// A packet needs its slot, then its entry, then the entry's neighbours in its list.
void FlowMeter::Prefetch(std::span<const Packet> packets, std::span<size_t> hashes) const {
  for (size_t i = 0; i < packets.size(); ++i) {
    hashes[i] = HashOfTuple(packets[i]);
    table_.prefetch(Guess{hashes[i]});
  }
  std::array<List::iterator, kPrefetchPackets> entries;
  size_t known = 0;
  for (const size_t hash : hashes.first(packets.size())) {
    const auto found = table_.find(Guess{hash});
    if (found == table_.end()) continue;
    entries[known++] = *found;
    PrefetchNode(*found);
  }
  for (const List::iterator entry : std::span(entries).first(known)) {
    PrefetchLinks(std::prev(entry));
    PrefetchLinks(std::next(entry));
  }
}

void FlowMeter::Admit(const Search& search) {
  const Packet& packet = search.packet;
  if (leap_) SettleLeap(packet.time);
  const Duration step = packet.time - latest_;
  if (step > std::min(kLeap, options_.idle) || step < -options_.idle) {
    leap_ = packet;
  } else {
    Meter(search);
  }
}

void FlowMeter::SettleLeap(Time next) {
  Packet packet = *std::exchange(leap_, std::nullopt);
  if (std::chrono::abs(next - latest_) < std::chrono::abs(next - packet.time)) {
    adjusted_.Add("stray_time_stamp");
    packet.time = std::max(latest_, next);
  }
  Meter({packet, HashOfTuple(packet)});
}

void FlowMeter::AdvanceTo(Time time) {
  if (leap_) SettleLeap(leap_->time);
  MoveClock(time);
}

void FlowMeter::MoveClock(Time time) {
  if (time <= latest_) {
    // The capturing clock was set back. Waiting for it to catch up would hold every flow.
    if (latest_ - time > std::max(kLeap, options_.idle)) latest_ = time;
    return;
  }
  // No timeout tells longer steps apart, and their sum could overflow.
  clock_ += std::min(time - latest_, options_.idle + kLinger);
  latest_ = time;
  const Duration linger = std::min(kLinger, options_.idle);
  while (!closed_.empty() && clock_ - closed_.front().touched >= linger) End(closed_.begin());
  while (!open_.empty() && clock_ - open_.front().touched >= options_.idle)
    Interrupt(open_.begin());
}

void FlowMeter::Meter(const Search& search) {
  const Packet& packet = search.packet;
  if (packet.time < latest_) adjusted_.Add("backward_time_step");
  MoveClock(packet.time);

  const auto found = table_.find(search);
  if (found == table_.end()) return Count(BeginOrResume(search), packet);

  const List::iterator entry = *found;
  const bool reopened = entry->IsReopenedBy(packet);
  if (!reopened && clock_ - entry->began < options_.active) return Count(entry, packet);
  const bool is_reply = !reopened && entry->WayOf(packet) == 1;
  const bool continues = !reopened && entry->IsConversation();
  End(entry);
  const auto next = Begin(search, is_reply);
  next->continues = continues;
  Count(next, packet);
}

void FlowMeter::Flush() {
  if (leap_) SettleLeap(leap_->time);
  fragments_.Flush();
  for (Entry& entry : open_) entry.on_one_sided_link = sides_.one_sided();
  closed_.merge(open_, [](const Entry& a, const Entry& b) { return a.touched < b.touched; });
  ended_.splice(ended_.end(), closed_);
  table_.clear();
  latest_ = {};
}

void FlowMeter::End(List::iterator entry) {
  // It is likely to end next.
  PrefetchNode(std::next(entry));
  table_.erase(entry);
  entry->on_one_sided_link = sides_.one_sided();
  ended_.splice(ended_.end(), entry->closed ? closed_ : open_, entry);
}

void FlowMeter::Interrupt(List::iterator entry) {
  if (entry->proto == kTcp && entry->IsConversation()) {
    interrupted_.Put(FlowKey::Of(entry->ends[0], entry->ends[1], kTcp), entry->ends[0],
                     options_.max_flows / 4);
  }
  End(entry);
}

FlowMeter::List::iterator FlowMeter::BeginOrResume(const Search& first) {
  const Packet& packet = first.packet;
  if (packet.proto == kUdp)
    return Begin(first, sides_.IsUnseenRequestsReply(packet.from, packet.to));
  const Endpoint* source = packet.proto == kTcp && (packet.tcp_flags & kSyn) == 0
                               ? interrupted_.Peek(FlowKey::Of(packet.from, packet.to, kTcp))
                               : nullptr;
  // A SYN-ACK answers a SYN that the capture missed.
  if (source == nullptr) return Begin(first, Handshake(packet) == (kSyn | kAck));
  const auto entry = Begin(first, *source != packet.from);
  entry->continues = true;
  return entry;
}

FlowMeter::List::iterator FlowMeter::Begin(const Search& first, bool is_reply) {
  if (std::cmp_greater_equal(table_.size(), options_.max_flows)) {
    adjusted_.Add("flow_evicted");
    closed_.empty() ? Interrupt(open_.begin()) : End(closed_.begin());
  }
  if (spare_.empty()) spare_.emplace_back();
  const auto entry = spare_.begin();
  const Packet& packet = first.packet;
  *entry = Entry{.ends = {is_reply ? packet.to : packet.from, is_reply ? packet.from : packet.to},
                 .proto = packet.proto,
                 .hash = first.hash,
                 .start = packet.time,
                 .end = packet.time,
                 .began = clock_};
  open_.splice(open_.end(), spare_, entry);
  table_.insert(entry);
  return entry;
}

void FlowMeter::Count(List::iterator entry, const Packet& packet) {
  const size_t way = entry->WayOf(packet);
  const auto flag = [&](uint8_t bit) { return (packet.tcp_flags & bit) != 0 ? 1U : 0U; };
  PacketStats& stats = entry->stats;
  const Time end = std::max(entry->end, packet.time);
  if (entry->packets[0] + entry->packets[1] > 0)
    stats.gaps_ms.Add(1000 * ToSeconds(end - entry->end));
  entry->end = end;
  entry->touched = clock_;
  ++entry->packets[way];
  entry->bytes[way] += packet.ip_bytes;
  stats.sizes[way].Add(packet.ip_bytes);
  stats.with_payload[way] += packet.payload_bytes > 0 ? 1 : 0;
  stats.syn += flag(kSyn);
  stats.fin += flag(kFin);
  stats.rst += flag(kRst);
  stats.psh += flag(kPsh);
  if (Handshake(packet) == kSyn) entry->syn_sequence = packet.tcp_sequence;
  entry->opening |= flag(kSyn) != 0 || flag(kAck | kRst) == 0;
  entry->accepted |= flag(kRst) == 0 && (way == 1 || Handshake(packet) == kAck);
  if (!entry->established && stats.syn > 0 && (packet.tcp_flags & (kSyn | kAck | kRst)) == kAck) {
    entry->established = true;
    sides_.CountConnection(entry->packets[1 - way] > 0);
  }

  List& from = entry->closed ? closed_ : open_;
  if (flag(kFin) != 0) entry->fin[way] = true;
  entry->closed = stats.rst > 0 || (entry->fin[0] && entry->fin[1]);
  List& to = entry->closed ? closed_ : open_;
  to.splice(to.end(), from, entry);
}

bool FlowMeter::Take(MeteredFlow& flow) {
  if (ended_.empty()) return false;
  PrefetchNode(std::next(ended_.begin()));
  const Entry& entry = ended_.front();
  const auto& [initiator, responder] = entry.ends;
  FlowRecord& record = flow.record;
  record.Clear();
  record.src_ip = initiator.address;
  record.dest_ip = responder.address;
  record.src_port = initiator.port;
  record.dest_port = responder.port;
  record.proto = entry.proto;
  record.start = entry.start;
  record.end = entry.end;
  record.packets_fwd = entry.packets[0];
  record.packets_bwd = entry.packets[1];
  record.bytes_fwd = entry.bytes[0];
  record.bytes_bwd = entry.bytes[1];
  record.outcome = entry.Outcome();
  flow.packets = entry.stats;
  spare_.splice(spare_.begin(), ended_, ended_.begin());
  return true;
}

}  // namespace driftgate
