#include "lib/ingest/formats/netflow/pairing.h"

#include <algorithm>

#include "lib/flow/feature_sets.h"

namespace driftgate {
namespace {

const FeatureSet& CounterFeatures() {
  static const FeatureSet& features = *FindFeatureSet("counters.v1").value();
  return features;
}

// The fewest packets that could have carried the bytes over Ethernet.
uint64_t FewestPackets(uint64_t bytes) { return bytes / 1500 + (bytes % 1500 != 0 ? 1 : 0); }

// `second` goes either way.
void Merge(ExportRecord& first, const ExportRecord& second) {
  const size_t side = second.ends[0] == first.ends[0] ? 0 : 1;
  if (side == 1 && first.start != second.start) first.earlier = first.start < second.start ? 0 : 1;
  if (first.sent[side].empty()) first.sent[side] = {};
  first.sent[side].Add(second.sent[0]);
  first.start = std::min(first.start, second.start);
  first.end = std::max(first.end, second.end);
  first.continues = first.continues || second.continues;
}

}  // namespace

RecordPairer::RecordPairer(const PairingOptions& options, ReadReport& report)
    : options_(options),
      report_(report),
      repeats_(MemoryLimit()),
      firewall_(MemoryLimit(), ready_),
      judge_(MemoryLimit(), report.warnings) {}

void RecordPairer::Add(ExportRecord record, Time now) {
  if (record.connection_id) return firewall_.Add(record, now);
  if (!repeats_.Trim(record)) {
    report_.skipped.Add("duplicate_record");
  } else if (record.is_biflow) {
    ready_.push_back(record);
  } else if (!JoinWaiting(waiting_, record) && !JoinWaiting(resets_, record)) {
    if (std::cmp_greater_equal(waiting_.size() + resets_.size(), options_.max_waiting)) {
      report_.adjusted.Add("record_evicted");
      ReleaseOldest(resets_.size() > waiting_.size() ? resets_ : waiting_);
    }
    Queue& queue = record.sent[0].only_resets() && !record.is_sampled ? resets_ : waiting_;
    queue.Add(record.key(), {record, now});
  }
}

bool RecordPairer::JoinWaiting(Queue& queue, const ExportRecord& record) {
  const ConversationKey key = record.key();
  Waiting* found = queue.Peek(key);
  if (found == nullptr) return false;
  ExportRecord& other = found->record;
  if (record.is_one_packet && other.is_one_packet) {
    Merge(other, record);
    return true;
  }
  const Duration apart = std::max(record.start, other.start) - std::min(record.end, other.end);
  const bool pairs =
      other.ends[0] == record.ends[1] && record.ends[0] != record.ends[1] && apart <= options_.wait;
  if (pairs) Merge(other, record);
  ready_.push_back(other);
  queue.Erase(key);
  return pairs;
}

void RecordPairer::AdvanceTo(Time now) {
  const auto release = [&](Queue& queue, Duration wait) {
    // In either direction, so that a clock that is set back holds nothing up.
    while (queue.size() > 0 && std::chrono::abs(now - queue.entries().front().second.since) >= wait)
      ReleaseOldest(queue);
  };
  release(waiting_, options_.wait);
  release(resets_, std::max(options_.wait, kResetWait));
  firewall_.AdvanceTo(now);
}

void RecordPairer::Flush() {
  for (Queue* queue : {&waiting_, &resets_}) {
    while (queue->size() > 0) ReleaseOldest(*queue);
  }
  firewall_.Flush();
}

void RecordPairer::ReleaseOldest(Queue& queue) {
  ready_.push_back(queue.entries().front().second.record);
  queue.EraseOldest();
}

bool RecordPairer::Take(FlowBatch& batch) {
  if (ready_.empty()) return false;
  ExportRecord& next = ready_.front();
  judge_.Judge(next);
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
