#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <thread>

#include "daemon/outputs/destination.h"
#include "driftgate/v1/status.pb.h"

namespace driftgate {

// Carries messages to a destination, on a thread of its own. A write that fails is tried again, and
// meanwhile messages wait; once the queue is full, new ones are dropped and counted. So is one that
// the receiver refuses both before and after taking a later one. Thread-safe.
class Outlet {
 public:
  static constexpr size_t kMaxQueuedBytes = 16 << 20;
  static constexpr std::chrono::seconds kGrace{2};

  // `name` is the setting's, and `path` what status shows of the destination.
  Outlet(std::unique_ptr<Destination> destination, std::string name, const std::string& path);
  // Gives the messages that wait for a file or a local socket a moment, and abandons the rest.
  ~Outlet();

  // Never waits. A message may have a `number`, higher than any before it.
  void Write(std::string message, int64_t number = 0);
  // Takes the place of a message that is not for this destination.
  void Skip(int64_t number);
  // Counts messages that were lost before they got here.
  void CountDropped(int64_t count);
  // The number up to which every message is done with, or 0.
  int64_t written_through() const;
  // Ends the pause after a failure.
  void RetryNow();
  // Waits for the messages in the queue, unless writing is failing.
  void Flush(std::chrono::steady_clock::time_point deadline);
  v1::OutputStatus Describe() const;

 private:
  // The thread has a share in it, since one that hangs in the kernel outlives the outlet.
  class Queue;

  std::shared_ptr<Queue> queue_;
  std::thread thread_;
};

}  // namespace driftgate
