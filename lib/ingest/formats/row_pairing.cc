#include "lib/ingest/formats/row_pairing.h"

#include <algorithm>

#include "lib/ingest/formats/netflow/conversation.h"

namespace driftgate {
namespace {

// A row waits for earlier ones until so many have come, or one that starts so much later.
constexpr size_t kRowsSorted = 1 << 15;
constexpr Duration kSortedWithin = std::chrono::minutes(15);
constexpr size_t kMaxOpenFlows = 1 << 15;
constexpr size_t kConversationsKept = 1 << 17;
// AWS's longest logging interval is ten minutes, and Azure's first counters come after five.
constexpr Duration kOpenFor = std::chrono::minutes(11);
// The two directions' rows are at most so far apart.
constexpr Duration kReplyWithin = std::chrono::minutes(1);
// After such a silence, the same five-tuple is taken for a new conversation.
constexpr Duration kForgetAfter = std::chrono::minutes(15);

FlowKey KeyOfRow(const FlowRow& row) {
  return FlowKey::Of(row.record.ends[0], row.record.ends[1], row.record.proto);
}

bool HasSyn(const ExportRecord& flow) {
  return ((flow.sent[0].tcp_flags | flow.sent[1].tcp_flags) & kSyn) != 0;
}

bool Joins(const FlowRow& open, const FlowRow& row) {
  if (row.record.is_biflow)
    return open.part == FlowRow::Part::kBeginning && row.part == FlowRow::Part::kLater;
  if (!open.record.sent[1].empty()) return false;
  const Duration apart =
      std::max(open.record.start, row.record.start) - std::min(open.record.end, row.record.end);
  // A reply may come only after the request's next row.
  const bool same_way = open.record.ends[0] == row.record.ends[0];
  return apart <= (same_way ? std::chrono::seconds(1) : kReplyWithin);
}

void Merge(FlowRow& open, FlowRow& row) {
  ExportRecord& flow = open.record;
  const size_t turned = flow.ends[0] == row.record.ends[0] ? 0 : 1;
  for (const size_t side : {0, 1}) {
    Traffic& sum = flow.sent[side ^ turned];
    const Traffic& more = row.record.sent[side];
    if (more.packets) sum.packets = sum.packets.value_or(0) + *more.packets;
    sum.bytes += more.bytes;
    sum.tcp_flags |= more.tcp_flags;
  }
  if (!flow.initiator && row.record.initiator) flow.initiator = *row.record.initiator ^ turned;
  // From here on it tells whether the first side is known to have sent first.
  open.exact_start = open.exact_start && flow.start < row.record.start;
  flow.start = std::min(flow.start, row.record.start);
  flow.end = std::max(flow.end, row.record.end);
  open.part = FlowRow::Part::kAny;
  open.answered = open.answered || row.answered;
  if (!open.denied) open.denied = row.denied;
  if (open.label != v1::LABEL_ATTACK && IsKnown(row.label)) {
    open.label = row.label;
    open.family = std::move(row.family);
  }
}

// Whether its ports show that a lone row is a reply whose request was not logged.
bool IsLoneReply(const FlowRow& row) {
  const ExportRecord& flow = row.record;
  const uint8_t flags = flow.sent[0].tcp_flags;
  const bool could_reply =
      flow.proto == kUdp || (flow.proto == kTcp && (flags == 0 || (flags & kAck) != 0));
  if (!could_reply || !flow.sent[1].empty()) return false;
  // Scanners send from ports 53 and 80 to slip through firewalls, but aim at services' ports.
  constexpr int kEphemeralRank = 2;
  const int rank = PortRank(flow.ends[1].port);
  return PortRank(flow.ends[0].port) < rank && (!row.denied || rank == kEphemeralRank);
}

size_t ClientSide(const FlowRow& row) {
  ExportRecord flow = row.record;
  if (!flow.initiator && IsLoneReply(row)) return 1;
  // In the middle of a TCP connection, either side may send first.
  const bool midstream = flow.sent[0].tcp_flags != 0 && !HasSyn(flow);
  if (row.exact_start && !midstream) flow.earlier = 0;
  return InitiatorOf(flow);
}

// Of a flow whose source is `ends[0]`, and which has no TCP flags.
v1::Outcome OutcomeByCounts(const FlowRow& row) {
  const ExportRecord& flow = row.record;
  const auto& [client, server] = flow.sent;
  if (!client.packets) return v1::OUTCOME_UNSPECIFIED;
  if (flow.proto != kTcp) {
    if (!server.empty()) return v1::OUTCOME_ANSWERED;
    return flow.proto == kUdp && !row.sampled ? v1::OUTCOME_UNANSWERED : v1::OUTCOME_UNSPECIFIED;
  }
  const uint64_t headers = flow.ends[0].address.bytes().size() == 4 ? 40 : 60;
  // A client gives up after a few SYNs, each of which has at most 40 bytes of options.
  constexpr uint64_t kMostSyns = 10;
  const uint64_t options = row.sampled ? 0 : 40;
  if (*client.packets > kMostSyns || client.bytes > *client.packets * (headers + options))
    return v1::OUTCOME_ANSWERED;
  if (server.empty()) return row.sampled ? v1::OUTCOME_UNSPECIFIED : v1::OUTCOME_UNANSWERED;
  // A reset is bare headers, while a SYN-ACK has options.
  const bool reset = !row.sampled && server.bytes <= *server.packets * headers;
  return reset ? v1::OUTCOME_REFUSED : v1::OUTCOME_ANSWERED;
}

v1::Outcome OutcomeOfRow(const FlowRow& row, bool continues) {
  const ExportRecord& flow = row.record;
  if (row.denied == flow.ends[0] && !continues) return v1::OUTCOME_REFUSED;
  if (continues) return flow.proto == kTcp ? v1::OUTCOME_MIDSTREAM : v1::OUTCOME_ANSWERED;
  if (row.part == FlowRow::Part::kLater && flow.proto == kTcp) return v1::OUTCOME_MIDSTREAM;
  if (row.answered) return v1::OUTCOME_ANSWERED;
  const v1::Outcome by_flags = OutcomeByFlags(flow);
  return by_flags != v1::OUTCOME_UNSPECIFIED ? by_flags : OutcomeByCounts(row);
}

}  // namespace

FlowRow FlowRow::Of(const FlowRecord& flow) {
  FlowRow row{.has_ports = flow.src_port.has_value(),
              .label = flow.label,
              .family = flow.family,
              .source_id = flow.source_id};
  row.record.ends = {Endpoint{flow.src_ip, flow.src_port.value_or(0)},
                     Endpoint{flow.dest_ip, flow.dest_port.value_or(0)}};
  row.record.sent = {Traffic{flow.packets_fwd, flow.bytes_fwd.value_or(0)},
                     Traffic{flow.packets_bwd.value_or(0), flow.bytes_bwd.value_or(0)}};
  // 255 is reserved, and stands for a protocol whose name is not known.
  row.record.proto = flow.proto.value_or(UINT8_MAX);
  row.record.start = *flow.start;
  row.record.end = *flow.end;
  return row;
}

absl::StatusOr<RowPairer> RowPairer::Create(ReadContext& context) {
  ASSIGN_OR_RETURN(const FeatureSet* features,
                   ChooseFeatureSet(context.options, context.expected(), /*sees_packets=*/false));
  if (!context.conversations) context.conversations = std::make_shared<Conversations>();
  return RowPairer(*features, context);
}

bool RowPairer::ComesLater(const Numbered& a, const Numbered& b) {
  return std::tie(a.row.record.start, a.row.part, a.number) >
         std::tie(b.row.record.start, b.row.part, b.number);
}

void RowPairer::Add(FlowRow row, FlowBatch& batch) {
  const Time sorted_until = row.record.start - kSortedWithin;
  unsorted_.push_back({std::move(row), ++rows_});
  std::ranges::push_heap(unsorted_, ComesLater);
  Take(batch, sorted_until);
}

void RowPairer::Flush(FlowBatch& batch, size_t limit) {
  while (!batch.full(limit) && Take(batch, Time::max())) continue;
}

bool RowPairer::Take(FlowBatch& batch, Time sorted_until) {
  const auto first_is_settled = [&] {
    return !open_.empty() && (open_.size() > kMaxOpenFlows || unsorted_.empty() ||
                              clock_ - open_.front().record.start > kOpenFor);
  };
  while (!first_is_settled()) {
    if (unsorted_.empty()) return false;
    if (unsorted_.size() <= kRowsSorted && unsorted_.front().row.record.start > sorted_until)
      return false;
    JoinEarliest();
  }
  const auto latest = latest_.find(KeyOfRow(open_.front()));
  if (latest->second == &open_.front()) latest_.erase(latest);
  Finish(open_.front(), batch);
  open_.pop_front();
  return true;
}

Conversation& RowPairer::ConversationOf(const FlowKey& key) {
  Conversations& all = *context_->conversations;
  if (Conversation* known = all.Find(key)) return *known;
  if (all.size() == kConversationsKept) all.EraseOldest();
  return all.Add(key, {});
}

void RowPairer::JoinEarliest() {
  std::ranges::pop_heap(unsorted_, ComesLater);
  FlowRow row = std::move(unsorted_.back().row);
  unsorted_.pop_back();
  const ExportRecord& record = row.record;
  clock_ = record.start;
  const FlowKey key = KeyOfRow(row);
  Conversation& known = ConversationOf(key);
  const auto latest = latest_.find(key);
  FlowRow* open = latest == latest_.end() ? nullptr : latest->second;
  if (std::chrono::abs(record.start - known.last_row) > kForgetAfter) known.observers = {};
  std::optional<uint64_t>& observer = known.observers[record.ends[0] < record.ends[1] ? 0 : 1];
  if (observer && observer != row.observer) {
    // What left one interface may be denied at the next.
    if (open != nullptr && !open->denied) open->denied = row.denied;
    context_->report.skipped.Add("logged_twice");
    return;
  }
  observer = row.observer;
  known.last_row = record.end;
  if (open != nullptr && Joins(*open, row)) return Merge(*open, row);
  latest_[key] = &open_.emplace_back(std::move(row));
}

void RowPairer::Finish(FlowRow& row, FlowBatch& batch) {
  ExportRecord& flow = row.record;
  Conversation& known = ConversationOf(KeyOfRow(row));
  // A UDP client may ask again from the same port, and get no answer this time.
  const bool asks_again =
      flow.proto != kTcp && known.client == flow.ends[0] && flow.sent[1].empty();
  const bool opens =
      flow.is_biflow ? row.part != FlowRow::Part::kLater : HasSyn(flow) || asks_again;
  const bool continues = known.client && !opens && flow.start - known.last_end <= kForgetAfter &&
                         flow.start > known.last_start;
  if (continues ? known.client != flow.ends[0] : ClientSide(row) == 1) {
    std::swap(flow.ends[0], flow.ends[1]);
    std::swap(flow.sent[0], flow.sent[1]);
  }
  // Such a row has only the time at which it was logged, and counts what came since the last.
  if (continues && row.part == FlowRow::Part::kLater)
    flow.start = std::min(flow.start, known.last_end);

  const size_t added = batch.Add();
  FlowRecord& record = batch.record(added);
  record.src_ip = flow.ends[0].address;
  record.dest_ip = flow.ends[1].address;
  if (row.has_ports) {
    record.src_port = flow.ends[0].port;
    record.dest_port = flow.ends[1].port;
  }
  if (flow.proto != UINT8_MAX) record.proto = flow.proto;
  record.start = flow.start;
  record.end = flow.end;
  if (flow.sent[0].packets) {
    record.packets_fwd = flow.sent[0].packets;
    record.packets_bwd = flow.sent[1].packets;
    record.bytes_fwd = flow.sent[0].bytes;
    record.bytes_bwd = flow.sent[1].bytes;
  }
  record.outcome = OutcomeOfRow(row, continues);
  record.label = row.label;
  record.family = row.family;
  record.source_id = row.source_id;
  features_->Compute(record, {}, batch.numbers(added));

  const bool took_part =
      record.outcome == v1::OUTCOME_ANSWERED || record.outcome == v1::OUTCOME_MIDSTREAM;
  known.client = took_part ? std::optional(flow.ends[0]) : std::nullopt;
  known.last_start = flow.start;
  known.last_end = flow.end;
}

}  // namespace driftgate
