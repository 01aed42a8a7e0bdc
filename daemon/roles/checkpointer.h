#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "lib/sensor/sensor.h"
#include "lib/store/store.h"

namespace driftgate {

// Stores a sensor's checkpoints, on a thread of its own: as soon as a window closes, and otherwise
// every second. Thread-safe.
class Checkpointer {
 public:
  // Stores all of a checkpoint in one transaction, or none of it.
  using Keeper = std::function<absl::Status(Checkpoint&, Durability)>;

  // What the sensor had begun when it was last stopped, as a checkpoint that finishes it. Windows
  // and alerts of other features than the sensor's are left out.
  static Checkpoint Finishing(internal::Unfinished unfinished, const Sensor& sensor);

  Checkpointer(Sensor& sensor, Keeper keeper);
  // Stores a last one, which closes the open window. No flows may be coming.
  ~Checkpointer();

  // Once it succeeds, all that the flows so far have brought about is on disk. Callers that
  // wait together share one write.
  absl::Status Sync() { return Store(Durability::kSynced, /*last=*/false); }
  // Waits, for a second or two at most, until the windows that have closed are stored. So a client
  // that sends flows and then asks about them finds them.
  void AwaitWindows();

 private:
  absl::Status Store(Durability durability, bool last);

  Sensor& sensor_;
  const Keeper keeper_;

  std::mutex progress_mutex_;
  std::condition_variable progress_;
  // Stored or lost.
  int64_t windows_done_ = 0;

  // Numbers the checkpoints as they are taken.
  std::atomic<int64_t> taken_ = 0;

  // Guards all that follows, and so keeps checkpoints in order.
  std::mutex mutex_;
  // The number of the last one that is known to be on disk.
  int64_t synced_ = 0;
  // The size of the stored records: those of the last whole checkpoint, and those since.
  size_t whole_bytes_ = 0;
  size_t later_bytes_ = 0;
  // The last checkpoint was not stored, or was not synced.
  bool failed_ = false;
  bool unsynced_ = false;
  // The history of checkpoints that were not stored. It goes with the next.
  HourTally unstored_;

  std::jthread thread_;
};

}  // namespace driftgate
