#include "lib/ingest/merge/staged_log.h"

#include <algorithm>
#include <utility>

#include "lib/ingest/lines.h"

namespace driftgate {
namespace {

constexpr size_t kStageFlows = 256;

}  // namespace

absl::StatusOr<StagedLog::Supply> StagedLog::LoadStage(const v1::FeatureSchema& schema) {
  while (next_ == records_.size()) {
    if (!filling_) {
      taken_ = {};
      OnStageTaken();
      stage_.Reset(schema);
      RETURN_IF_ERROR(std::exchange(fault_, absl::OkStatus()));
    }
    const absl::StatusOr<Supply> supply = Fill(stage_, kStageFlows);
    // A stage is never used half filled, so that the order of a merge does not depend on timing.
    filling_ = supply.ok() && *supply == Supply::kBusy;
    if (filling_) return Supply::kBusy;
    fault_ = supply.status();
    if (stage_.blank() && supply.ok()) {
      OnStageTaken();
      return Supply::kDry;
    }
    Index(stage_.full(kStageFlows));
    while (next_ < records_.size()) {
      size_t& skip = is_flow() ? to_skip_.flows : to_skip_.sightings;
      if (skip == 0) break;
      --skip;
      Pop();
    }
  }
  return Supply::kReady;
}

void StagedLog::Index(bool is_full) {
  records_.clear();
  next_ = 0;
  auto sighting = stage_.sightings().begin();
  for (size_t row = 0; row <= stage_.size(); ++row) {
    for (; sighting != stage_.sightings().end() && sighting->before_row <= row; ++sighting)
      records_.push_back({.time = TimeOf(*sighting), .is_flow = false});
    if (row < stage_.size())
      records_.push_back(
          {.time = stage_.record(row).event_time().value_or(Time()), .is_flow = true});
  }
  // The last record of a full stage has none behind it to show that its time is wrong.
  Time due = is_full ? records_[records_.size() - 2].time : Time::max();
  for (size_t i = records_.size(); i-- > 0;)
    records_[i].due = due = std::min(due, records_[i].time);
}

void StagedLog::CopyTo(FlowBatch& batch) {
  if (is_flow()) {
    batch.Copy(batch.size(), stage_, taken_.flows);
  } else {
    batch.Note(std::move(stage_.sightings()[taken_.sightings].what));
  }
}

void StagedLog::Pop() {
  ++(is_flow() ? taken_.flows : taken_.sightings);
  ++next_;
}

}  // namespace driftgate
