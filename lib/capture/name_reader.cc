#include "lib/capture/name_reader.h"

#include "lib/capture/dns.h"
#include "lib/capture/server_name.h"

namespace driftgate {
namespace {

constexpr size_t kMaxServerNames = 4096;
// Each segment has the message read again from its start.
constexpr int kMaxMessageSegments = 32;

// In either direction, so that a clock that is set back holds nothing up.
bool HasWaited(Time since, Time now) { return std::chrono::abs(now - since) >= NameReader::kWait; }

bool IsOnDnsPort(const Packet& packet) {
  return packet.to.port == kDnsPort || packet.from.port == kDnsPort;
}

bool IsCutShort(const Packet& packet) { return packet.payload.size() < packet.payload_bytes; }

std::optional<v1::NameSource> SourceBegunBy(const Packet& segment) {
  if (BeginsClientHello(segment.payload)) return v1::NAME_SOURCE_TLS;
  if (BeginsHttpRequest(segment.payload)) return v1::NAME_SOURCE_HTTP;
  if (IsOnDnsPort(segment)) return v1::NAME_SOURCE_DNS;
  return std::nullopt;
}

}  // namespace

void NameReader::Add(const Packet& packet) {
  AdvanceTo(packet.time);
  if (packet.payload.empty() || (packet.fragment && !packet.fragment->is_first)) return;
  if (packet.proto == kTcp) AddSegment(packet);
  if (packet.proto == kUdp && IsOnDnsPort(packet)) AddDns(packet.payload, packet);
}

void NameReader::AddSegment(const Packet& packet) {
  const Direction direction(packet.from, packet.to);
  if (PartialsOnPorts(direction) > 0) {
    if (Partial* partial = partials_.Find(direction)) {
      if (Continue(*partial, packet)) return;
      ForgetPartial(direction);
    }
  }
  const std::optional<v1::NameSource> source = SourceBegunBy(packet);
  if (!source) return;
  const bool is_last = IsCutShort(packet) || packet.payload.size() >= kMaxMessageBytes;
  const Bytes rest = ReadStream(*source, packet.payload, packet, is_last);
  if (rest.empty()) return;
  if (partials_.size() == kMaxPartials) ForgetPartial(partials_.entries().front().first);
  // A SYN that carries data takes a sequence number itself.
  const uint32_t sent = packet.payload_bytes + ((packet.tcp_flags & kSyn) != 0 ? 1 : 0);
  partials_.Add(direction, {.source = *source,
                            .time = packet.time,
                            .next_sequence = packet.tcp_sequence + sent,
                            .bytes = {rest.begin(), rest.end()}});
  ++PartialsOnPorts(direction);
}

bool NameReader::Continue(Partial& partial, const Packet& packet) {
  const int64_t ahead = static_cast<int32_t>(packet.tcp_sequence - partial.next_sequence);
  if (HasWaited(partial.time, packet.time) || std::cmp_greater(std::abs(ahead), kMaxMessageBytes))
    return false;
  // A segment that is early or repeated: the one that is due may still come.
  if (ahead > 0 || std::cmp_greater_equal(-ahead, packet.payload.size())) return true;
  std::vector<uint8_t>& bytes = partial.bytes;
  const Bytes fresh = packet.payload.subspan(-ahead);
  bytes.insert(bytes.end(), fresh.begin(), fresh.end());
  partial.next_sequence += fresh.size();
  const bool is_last = IsCutShort(packet) || bytes.size() >= kMaxMessageBytes ||
                       ++partial.segments == kMaxMessageSegments;
  const size_t kept = ReadStream(partial.source, bytes, packet, is_last).size();
  bytes.erase(bytes.begin(), bytes.end() - static_cast<ptrdiff_t>(kept));
  if (bytes.empty()) ForgetPartial({packet.from, packet.to});
  return true;
}

Bytes NameReader::ReadStream(v1::NameSource source, Bytes stream, const Packet& packet,
                             bool is_last) {
  if (source != v1::NAME_SOURCE_DNS) {
    const ServerName found =
        source == v1::NAME_SOURCE_TLS ? FindTlsServerName(stream) : FindHttpHost(stream);
    AddServerName(source, found.name, packet);
    return found.needs_more && !is_last ? stream : Bytes();
  }
  // Over TCP each DNS message follows its length.
  while (stream.size() >= 2 && (is_last || stream.size() - 2 >= Read16(stream, 0))) {
    const size_t size = std::min<size_t>(Read16(stream, 0), stream.size() - 2);
    AddDns(stream.subspan(2, size), packet);
    stream = stream.subspan(2 + size);
  }
  return is_last ? Bytes() : stream;
}

void NameReader::AddDns(Bytes bytes, const Packet& packet) {
  std::optional<DnsMessage> message = ParseDns(bytes);
  if (!message) return;
  const Endpoint& client = message->is_response ? packet.to : packet.from;
  const Endpoint& resolver = message->is_response ? packet.from : packet.to;
  const std::optional<std::string> name = CleanName(message->name);
  if (!name || resolver.port != kDnsPort) return;

  const UseKey key(client, resolver, uint32_t{message->id} << 16 | message->query_type, *name);
  Lookup* lookup = lookups_.Peek(key);
  // Some clients use one id and port for every lookup.
  if (lookup != nullptr && lookup->answered && !message->is_response) {
    lookups_.Erase(key);
    lookup = nullptr;
  }
  if (lookup == nullptr) {
    if (lookups_.size() == kMaxLookups) ForgetOldestLookup();
    lookup = &lookups_.Add(key, {packet.time});
  }
  if (!message->is_response || std::exchange(lookup->answered, true)) return;
  found_.push_back({.time = lookup->time,
                    .client = client.address,
                    .name = *name,
                    .addresses = std::move(message->addresses),
                    .resolver = resolver.address,
                    .query_type = message->query_type,
                    .no_such_name = message->no_such_name});
}

void NameReader::AddServerName(v1::NameSource source, std::string_view text, const Packet& packet) {
  const std::optional<std::string> name = CleanName(text);
  if (!name) return;
  const UseKey key(packet.from, packet.to, 0, *name);
  if (const Time* given = server_names_.Peek(key);
      given != nullptr && !HasWaited(*given, packet.time))
    return;
  server_names_.Put(key, packet.time, kMaxServerNames);
  found_.push_back({.source = source,
                    .time = packet.time,
                    .client = packet.from.address,
                    .name = *name,
                    .addresses = {packet.to.address}});
}

void NameReader::AdvanceTo(Time time) {
  while (lookups_.size() > 0 && HasWaited(lookups_.entries().front().second.time, time))
    ForgetOldestLookup();
}

void NameReader::Flush() {
  while (lookups_.size() > 0) ForgetOldestLookup();
}

void NameReader::ForgetOldestLookup() {
  if (const auto& [key, lookup] = lookups_.entries().front(); !lookup.answered) {
    const auto& [client, resolver, id_and_type, name] = key;
    found_.push_back({.time = lookup.time,
                      .client = client.address,
                      .name = name,
                      .resolver = resolver.address,
                      .query_type = static_cast<uint16_t>(id_and_type)});
  }
  lookups_.EraseOldest();
}

void NameReader::ForgetPartial(Direction direction) {
  partials_.Erase(direction);
  --PartialsOnPorts(direction);
}

uint16_t& NameReader::PartialsOnPorts(const Direction& direction) {
  return partials_on_ports_[(direction.first.port + 3U * direction.second.port) %
                            partials_on_ports_.size()];
}

std::optional<NameSighting> NameReader::Take() {
  if (found_.empty()) return std::nullopt;
  NameSighting name = std::move(found_.front());
  found_.pop_front();
  return name;
}

}  // namespace driftgate
