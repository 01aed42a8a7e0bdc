#pragma once

#include <deque>
#include <utility>

#include "lib/capture/recent_map.h"
#include "lib/flow/source.h"
#include "lib/ingest/formats/netflow/record.h"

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
  RecordPairer(const PairingOptions& options, ReasonCounts& adjusted)
      : options_(options), adjusted_(adjusted) {}

  void Add(const ExportRecord& record, Time now);
  // Sends on alone the records that have waited long enough.
  void AdvanceTo(Time now);
  void Flush();
  // Adds one flow, with the features of counters.v1, to `batch`; false if none is ready.
  bool Take(FlowBatch& batch);

 private:
  // Two exporters on one path each see the whole conversation, so they are kept apart.
  struct Key {
    IpAddress exporter;
    FlowKey flow;

    bool operator==(const Key&) const = default;
    template <typename H>
    friend H AbslHashValue(H hash, const Key& key) {
      return H::combine(HashAddress(std::move(hash), key.exporter), key.flow);
    }
  };
  struct Waiting {
    ExportRecord record;
    Time since;
  };

  void ReleaseOldest();
  // `earlier` is the side whose record starts first, if the exporter timed them apart.
  void Finish(ExportRecord flow, std::optional<size_t> earlier = std::nullopt);
  void Join(ExportRecord first, const ExportRecord& second);

  PairingOptions options_;
  ReasonCounts& adjusted_;
  RecentMap<Key, Waiting> waiting_;
  // The source of each TCP connection that was exported before its close.
  RecentMap<Key, Endpoint> sources_;
  std::deque<ExportRecord> ready_;
};

// The features of an exported flow.
v1::FeatureSchema ExportSchema();

}  // namespace driftgate
