#pragma once

#include <deque>
#include <utility>

#include "lib/capture/recent_map.h"
#include "lib/flow/source.h"
#include "lib/ingest/formats/netflow/conversation.h"
#include "lib/ingest/formats/netflow/repeats.h"

namespace driftgate {

struct PairingOptions {
  // How long a record of one direction waits for the other's.
  Duration wait = std::chrono::seconds(30);
  // With this many waiting, a new one sends the oldest on alone.
  int max_waiting = 262'144;
};

// Turns export records into flows: joins the two directions of a conversation and decides which
// side began it. Memory is bounded as long as flows are taken between messages. Not thread-safe.
class RecordPairer {
 public:
  // `report` must outlive it.
  RecordPairer(const PairingOptions& options, ReadReport& report);
  RecordPairer(RecordPairer&&) = delete;

  void Add(ExportRecord record, Time now);
  // Sends on alone the records that have waited long enough.
  void AdvanceTo(Time now);
  void Flush();
  // Adds one flow, with the features of counters.v1, to `batch`; false if none is ready.
  bool Take(FlowBatch& batch);

 private:
  // A router exports a reset at once, but the SYN that it refused only after the idle timeout.
  static constexpr Duration kResetWait = std::chrono::minutes(5);

  struct Waiting {
    ExportRecord record;
    Time since;
  };
  using Queue = RecentMap<ConversationKey, Waiting>;

  // For each table that only remembers earlier records.
  size_t MemoryLimit() const { return options_.max_waiting / 8 + 8; }
  // Returns whether `record` has become part of one that waited.
  bool JoinWaiting(Queue& queue, const ExportRecord& record);
  void ReleaseOldest(Queue& queue);

  PairingOptions options_;
  ReadReport& report_;
  std::deque<ExportRecord> ready_;
  RepeatFilter repeats_;
  FirewallConnections firewall_;
  Queue waiting_;
  // The waiting records that have nothing but resets.
  Queue resets_;
  ConversationJudge judge_;
};

// The features of an exported flow.
v1::FeatureSchema ExportSchema();

}  // namespace driftgate
