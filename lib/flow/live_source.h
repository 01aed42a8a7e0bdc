#pragma once

#include <string>

#include "lib/base/time.h"
#include "lib/flow/source.h"

namespace driftgate {

// An endless stream of flows of one schema: an interface, a followed file or a collector. It counts
// what it leaves out in the ReadReport that it was opened with. Not thread-safe.
class LiveSource {
 public:
  virtual ~LiveSource() = default;

  // Adds the flows that are ready to `batch`, until it is `full(limit)`, and returns within about
  // `wait`. After an error the batch holds the flows that came before it, and the source may be
  // polled again.
  virtual absl::Status Poll(FlowBatch& batch, size_t limit, Duration wait, Time now) = 0;
  // Takes in nothing more. Later polls give the flows that were still held, then none.
  virtual void Drain() {}
  // What a source that is opened after a restart needs, to go on after the flows polled so far.
  virtual std::string Checkpoint() const { return {}; }
  // For a source whose sender keeps flows until they are acknowledged: whether it can give no more
  // until then. Acknowledge is called once all that was polled is on disk.
  virtual bool awaits_acknowledgement() const { return false; }
  virtual absl::Status Acknowledge() { return absl::OkStatus(); }
};

}  // namespace driftgate
