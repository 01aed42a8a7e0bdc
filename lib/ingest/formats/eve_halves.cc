#include "lib/ingest/formats/eve_halves.h"

#include <algorithm>

#include "lib/ingest/formats/log_decoder.h"

namespace driftgate {
namespace {

constexpr size_t kMaxWaitingLookups = 1024;
constexpr Duration kAnswerTimeout = std::chrono::seconds(30);
// Other threads' events can come between the two of a flow.
constexpr size_t kMaxWaitingHalves = 64;

FlowRecord Joined(OneWayFlows::Half client, const OneWayFlows::Half* server) {
  FlowRecord flow = std::move(client.flow);
  if (server != nullptr) {
    flow.packets_bwd = server->flow.packets_fwd;
    flow.bytes_bwd = server->flow.bytes_fwd;
    flow.end = std::max(flow.end, server->flow.end);
  }
  if (client.tcp_flags) {
    flow.outcome =
        OutcomeOfFlags(*client.tcp_flags, server != nullptr ? server->tcp_flags.value_or(0) : 0);
  }
  return flow;
}

}  // namespace

DnsLookups::Place DnsLookups::Hold(const Key& key, NameSighting sighting) {
  return places_[key] = waiting_.insert(waiting_.end(), {key, std::move(sighting)});
}

void DnsLookups::Release(Place lookup, FlowBatch& batch) {
  if (being_answered_ == lookup->key) being_answered_.reset();
  if (!lookup->sighting.name.empty()) batch.Note(std::move(lookup->sighting));
  places_.erase(lookup->key);
  waiting_.erase(lookup);
}

void DnsLookups::Query(const Key& key, NameSighting query, FlowBatch& batch) {
  EndAnswer(batch);
  while (!waiting_.empty() && (waiting_.size() >= kMaxWaitingLookups ||
                               query.time - waiting_.front().sighting.time > kAnswerTimeout)) {
    Release(waiting_.begin(), batch);
  }
  if (const auto found = places_.find(key); found != places_.end()) {
    // A query that is sent again is the same lookup.
    const NameSighting& earlier = found->second->sighting;
    if (earlier.name == query.name && earlier.query_type == query.query_type) return;
    Release(found->second, batch);
  }
  Hold(key, std::move(query));
}

void DnsLookups::Answer(const Key& key, const NameSighting& answer, bool more_may_follow,
                        FlowBatch& batch) {
  if (being_answered_ != key) EndAnswer(batch);
  const auto found = places_.find(key);
  const auto lookup = found != places_.end() ? found->second : Hold(key, answer);
  std::vector<IpAddress>& addresses = lookup->sighting.addresses;
  for (const IpAddress& address : answer.addresses) {
    if (addresses.size() < kMaxNamedAddresses && std::ranges::count(addresses, address) == 0)
      addresses.push_back(address);
  }
  lookup->sighting.no_such_name = answer.no_such_name;
  being_answered_ = key;
  if (!more_may_follow) EndAnswer(batch);
}

void DnsLookups::EndAnswer(FlowBatch& batch) {
  if (being_answered_) Release(places_.at(*being_answered_), batch);
}

void DnsLookups::EndFlow(const std::string& flow_id, FlowBatch& batch) {
  for (auto next = places_.lower_bound({flow_id, 0});
       next != places_.end() && next->first.first == flow_id;) {
    Release((next++)->second, batch);
  }
}

void DnsLookups::Flush(FlowBatch& batch, size_t limit) {
  while (!waiting_.empty() && !batch.full(limit)) Release(waiting_.begin(), batch);
}

void DnsLookups::Save(internal::HeldEveEvents& held) const {
  for (const Lookup& lookup : waiting_) {
    auto& saved = *held.add_lookups();
    saved.set_flow_id(lookup.key.first);
    saved.set_dns_id(lookup.key.second);
    *saved.mutable_sighting() = ToProto(Sighting{.what = lookup.sighting});
    saved.set_answered(being_answered_ == lookup.key);
  }
}

void DnsLookups::Restore(const internal::HeldEveEvents& held) {
  for (const auto& saved : held.lookups()) {
    const Key key(saved.flow_id(), saved.dns_id());
    const absl::StatusOr<Sighting> sighting = SightingFromProto(saved.sighting());
    if (!sighting.ok() || !saved.sighting().has_name() || places_.contains(key)) continue;
    Hold(key, std::get<NameSighting>(sighting->what));
    if (saved.answered()) being_answered_ = key;
  }
}

std::optional<FlowRecord> OneWayFlows::Add(Half half) {
  const auto client = std::ranges::find_if(waiting_, [&](const Half& other) {
    return other.flow.source_id == half.flow.source_id && other.flow.src_ip == half.flow.dest_ip;
  });
  if (client != waiting_.end()) {
    FlowRecord flow = Joined(std::move(*client), &half);
    waiting_.erase(client);
    return flow;
  }
  waiting_.push_back(std::move(half));
  return waiting_.size() > kMaxWaitingHalves ? std::optional(TakeOldest()) : std::nullopt;
}

FlowRecord OneWayFlows::TakeOldest() {
  FlowRecord flow = Joined(std::move(waiting_.front()), nullptr);
  waiting_.pop_front();
  return flow;
}

void OneWayFlows::Save(internal::HeldEveEvents& held) const {
  for (const Half& half : waiting_) {
    RecordToProto(half.flow, *held.add_one_way_flows());
    held.add_one_way_flags(half.tcp_flags ? *half.tcp_flags : -1);
  }
}

void OneWayFlows::Restore(const internal::HeldEveEvents& held) {
  for (int i = 0; i < std::min(held.one_way_flows_size(), held.one_way_flags_size()); ++i) {
    const absl::StatusOr<FlowRecord> flow = RecordFromProto(held.one_way_flows(i));
    if (!flow.ok() || !flow->start || !flow->end) continue;
    Half& half = waiting_.emplace_back(Half{*flow});
    if (held.one_way_flags(i) >= 0) half.tcp_flags = held.one_way_flags(i);
  }
}

}  // namespace driftgate
