#include "lib/ingest/merge/log_merge.h"

#include <algorithm>

#include "lib/base/text.h"
#include "lib/flow/feature_sets.h"

namespace driftgate {
namespace {

// Of each kind. More logs than this that overlap in time wait for their turn.
constexpr size_t kMaxOpenLogs = 24;
// Only whether there are one, two or more matters.
constexpr size_t kMaxWriters = 3;
// A flow's names are those seen until it ends, with a little slack for a log's rounding. A long
// flow brings forward only its first hour's, in case its log is in the order of starts.
constexpr Duration kNameSlack = std::chrono::seconds(1);
constexpr Duration kNamingPeriod = std::chrono::hours(1);
// Zeek lists an idle connection as open until it times out, which for SSH is an hour after its end.
constexpr Duration kListingSlack = std::chrono::hours(2);

uint64_t IdentityOf(const FlowRecord& flow) {
  return StableHash(fmt::format("{} {} {} {} {} {}", flow.source_id, flow.src_ip.ToString(),
                                flow.src_port.value_or(0), flow.dest_port.value_or(0),
                                flow.bytes_fwd.value_or(0), flow.bytes_bwd.value_or(0)));
}

}  // namespace

absl::StatusOr<LogMerge::Supply> LogMerge::Queue::Advance(const v1::FeatureSchema& schema,
                                                          Time until) {
  for (;;) {
    next_ = 0;
    for (size_t i = 0; i < open_.size();) {
      absl::StatusOr<Supply> supply = open_[i].log->Prepare(schema);
      if (supply.ok() && *supply == Supply::kBusy) return supply;
      if (supply.ok() && *supply == Supply::kReady) {
        if (open_[i].log->due() < next().log->due()) next_ = i;
        ++i;
        continue;
      }
      open_.erase(open_.begin() + static_cast<ptrdiff_t>(i));
      RETURN_IF_ERROR(supply.status());
    }
    const bool has_due = !open_.empty() && next().log->due() <= until;
    const Time horizon = has_due ? std::min(next().log->time(), until) : until;
    if (waiting_.empty() || waiting_.begin()->first > horizon || open_.size() == kMaxOpenLogs)
      return has_due ? Supply::kReady : Supply::kDry;
    open_.push_back(std::move(waiting_.extract(waiting_.begin()).mapped()));
  }
}

void LogMerge::Add(std::shared_ptr<StagedLog> log, const FileSurvey& survey) {
  if (survey.writer != 0 && writers_.size() < kMaxWriters) writers_.insert(survey.writer);
  Queue& queue = survey.content == FileContent::kNames             ? names_
                 : survey.content == FileContent::kOpenConnections ? listings_
                                                                   : flows_;
  queue.Add(survey.first.value_or(Time::max()), {std::move(log), survey.writer});
}

absl::StatusOr<LogMerge::Supply> LogMerge::ReadFlows(FlowBatch& batch, size_t limit) {
  while (!batch.full(limit)) {
    ASSIGN_OR_RETURN(Supply supply, flows_.Advance(schema_, Time::max()));
    if (supply != Supply::kReady) return supply;
    if (DropRepeats()) continue;
    const FlowRecord* flow = flows_.next().log->flow();
    if (flow != nullptr && flow->start && !(names_.empty() && listings_.empty())) {
      const Time end = *flow->event_time();
      ASSIGN_OR_RETURN(supply, ReadBeside(std::min(end, *flow->start + kNamingPeriod) + kNameSlack,
                                          end + kListingSlack, batch, limit));
      if (supply != Supply::kDry) return supply;
    }
    Take(flows_.next(), batch);
  }
  return Supply::kReady;
}

absl::StatusOr<LogMerge::Supply> LogMerge::ReadRest(FlowBatch& batch, size_t limit) {
  ASSIGN_OR_RETURN(const Supply supply, ReadBeside(Time::max(), Time::max(), batch, limit));
  if (supply != Supply::kDry) return supply;
  while (!batch.full(limit)) {
    const std::optional<FlowRecord> news = open_connections_.TakeNews();
    if (!news) return Supply::kDry;
    report_.adjusted.Add("still_open");
    AddFlow(news, batch);
  }
  return Supply::kReady;
}

absl::StatusOr<LogMerge::Supply> LogMerge::ReadBeside(Time names_until, Time listings_until,
                                                      FlowBatch& batch, size_t limit) {
  while (!batch.full(limit)) {
    ASSIGN_OR_RETURN(Supply supply, listings_.Advance(schema_, listings_until));
    if (supply == Supply::kReady) {
      StagedLog& log = *listings_.next().log;
      if (log.flow() != nullptr) AddFlow(open_connections_.List(*log.flow()), batch);
      log.Pop();
      continue;
    }
    if (supply == Supply::kDry) {
      ASSIGN_OR_RETURN(supply, names_.Advance(schema_, names_until));
    }
    if (supply != Supply::kReady) return supply;
    Take(names_.next(), batch);
  }
  return Supply::kReady;
}

// A repeat goes whether it is due or not, which keeps two writers' logs in step.
bool LogMerge::DropRepeats() {
  if (writers_.size() < 2) return false;
  for (const Entry& entry : flows_.open()) {
    if (entry.writer == 0 || entry.log->flow() == nullptr) continue;
    const uint64_t identity = IdentityOf(*entry.log->flow());
    if (!unmatched_.Has(identity)) continue;
    if (writers_.size() == 2) unmatched_.Remove(identity);
    report_.skipped.Add("logged_twice");
    entry.log->Pop();
    return true;
  }
  return false;
}

void LogMerge::Take(const Entry& entry, FlowBatch& batch) {
  const FlowRecord* flow = entry.log->flow();
  if (flow != nullptr && entry.writer != 0 && writers_.size() > 1)
    unmatched_.Add(IdentityOf(*flow));
  if (flow != nullptr && !open_connections_.empty() && open_connections_.Has(flow->source_id)) {
    AddFlow(open_connections_.Close(*flow), batch);
  } else {
    entry.log->CopyTo(batch);
  }
  entry.log->Pop();
}

void LogMerge::AddFlow(const std::optional<FlowRecord>& flow, FlowBatch& batch) const {
  if (!flow) return;
  // Connections that a checkpoint kept may meet a model that takes other features.
  const absl::StatusOr<const FeatureSet*> features = FindFeatureSet(schema_.feature_set());
  if (!features.ok() || (*features)->has_packets) return;
  const size_t row = batch.Add();
  batch.record(row) = *flow;
  (*features)->Compute(*flow, PacketStats(), batch.numbers(row));
}

void LogMerge::Save(internal::FollowCheckpoint& checkpoint) const {
  *checkpoint.mutable_open_connections() = open_connections_.Save();
  for (const uint64_t writer : writers_) checkpoint.add_writers(writer);
  for (const uint64_t id : unmatched_.List()) checkpoint.add_unmatched_connections(id);
}

void LogMerge::Restore(const internal::FollowCheckpoint& checkpoint) {
  open_connections_.Restore(checkpoint.open_connections());
  writers_.insert(checkpoint.writers().begin(), checkpoint.writers().end());
  for (const uint64_t id : checkpoint.unmatched_connections()) unmatched_.Add(id);
}

}  // namespace driftgate
