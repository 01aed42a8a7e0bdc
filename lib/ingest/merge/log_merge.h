#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "driftgate/internal/follow.pb.h"
#include "lib/flow/source.h"
#include "lib/ingest/files/survey.h"
#include "lib/ingest/merge/open_connections.h"
#include "lib/ingest/merge/recent_ids.h"
#include "lib/ingest/merge/staged_log.h"

namespace driftgate {

// Makes one stream of many logs, finished or followed. Flows come in time order as far as each log
// is in order, a name comes before the flows that it names, and a connection counts once however
// many logs have it. A log is opened only when its time comes. Not thread-safe.
class LogMerge {
 public:
  using Supply = StagedLog::Supply;

  // `schema` and `report` must outlive this.
  LogMerge(const v1::FeatureSchema& schema, ReadReport& report)
      : schema_(schema), report_(report) {}

  // The merge lets go of a log once it is dry or has failed. It may then be added again. Logs
  // without a first time come last, one after another.
  void Add(std::shared_ptr<StagedLog> log, const FileSurvey& survey);

  // Adds records until `batch` is full(limit), or else until the logs of flows are dry.
  absl::StatusOr<Supply> ReadFlows(FlowBatch& batch, size_t limit);
  // After those: the names that are left, and the connections that are still open.
  absl::StatusOr<Supply> ReadRest(FlowBatch& batch, size_t limit);

  void Save(internal::FollowCheckpoint& checkpoint) const;
  void Restore(const internal::FollowCheckpoint& checkpoint);

 private:
  struct Entry {
    std::shared_ptr<StagedLog> log;
    uint64_t writer;
  };

  // The logs of one kind.
  class Queue {
   public:
    void Add(Time first, Entry entry) { waiting_.emplace(first, std::move(entry)); }
    bool empty() const { return open_.empty() && waiting_.empty(); }
    // Makes next() the log whose record is due first. kDry if none is due by `until`.
    absl::StatusOr<Supply> Advance(const v1::FeatureSchema& schema, Time until);
    const Entry& next() const { return open_[next_]; }
    const std::vector<Entry>& open() const { return open_; }

   private:
    std::multimap<Time, Entry> waiting_;
    std::vector<Entry> open_;
    size_t next_ = 0;
  };

  absl::StatusOr<Supply> ReadBeside(Time names_until, Time listings_until, FlowBatch& batch,
                                    size_t limit);
  bool DropRepeats();
  void Take(const Entry& entry, FlowBatch& batch);
  void AddFlow(const std::optional<FlowRecord>& flow, FlowBatch& batch) const;

  // Zeek's writers log the same connections at nearly the same moment, so few wait for their twin.
  static constexpr size_t kMaxUnmatched = 32'768;

  const v1::FeatureSchema& schema_;
  ReadReport& report_;
  Queue flows_;
  Queue names_;
  Queue listings_;
  OpenConnections open_connections_;
  std::set<uint64_t> writers_;
  RecentIds unmatched_{kMaxUnmatched};
};

}  // namespace driftgate
