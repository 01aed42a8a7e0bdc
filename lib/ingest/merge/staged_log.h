#pragma once

#include <cstdint>
#include <vector>

#include "lib/flow/batch.h"

namespace driftgate {

// A log that is read a stage ahead, so that a merge can look at its next record before taking it.
// A record is a flow or a sighting. Subclasses say where the records come from. Not thread-safe.
class StagedLog {
 public:
  enum class Supply : uint8_t {
    kReady,
    // It has done a bounded amount of work, and is to be asked again.
    kBusy,
    // It has nothing more, for now or for good.
    kDry,
  };
  struct Counts {
    size_t flows = 0;
    size_t sightings = 0;
  };

  virtual ~StagedLog() = default;

  // Reads the next stage if need be. A fault is returned after the records that came before it.
  absl::StatusOr<Supply> Prepare(const v1::FeatureSchema& schema) {
    return next_ < records_.size() ? Supply::kReady : LoadStage(schema);
  }

  // These concern the next record, once the log is ready. It is a flow unless it is a sighting.
  const FlowRecord* flow() const { return is_flow() ? &stage_.record(taken_.flows) : nullptr; }
  Time time() const { return records_[next_].time; }
  // The earliest time from it to the end of the stage. Logs are only roughly in order, and one
  // record from the future must not hold back those behind it.
  Time due() const { return records_[next_].due; }
  void CopyTo(FlowBatch& batch);
  void Pop();

 protected:
  // Adds records until `stage` is full(limit), which is kReady.
  virtual absl::StatusOr<Supply> Fill(FlowBatch& stage, size_t limit) = 0;
  // Every record that Fill has given has been taken.
  virtual void OnStageTaken() {}

  // How many records have been taken since OnStageTaken.
  Counts taken() const {
    return {taken_.flows + to_skip_.flows, taken_.sightings + to_skip_.sightings};
  }
  // Passes over the first records, which were taken before a restart.
  void Skip(Counts counts) { to_skip_ = counts; }

 private:
  struct Record {
    Time time;
    Time due;
    bool is_flow;
  };

  bool is_flow() const { return records_[next_].is_flow; }
  absl::StatusOr<Supply> LoadStage(const v1::FeatureSchema& schema);
  void Index(bool is_full);

  FlowBatch stage_;
  std::vector<Record> records_;
  size_t next_ = 0;
  Counts taken_;
  Counts to_skip_;
  bool filling_ = false;
  absl::Status fault_;
};

}  // namespace driftgate
