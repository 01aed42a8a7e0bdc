#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <thread>

#include "driftgate/v1/status.pb.h"

namespace driftgate {

// Carries lines to a file or to syslog, on a thread of its own. A write that fails is tried again,
// and meanwhile lines wait; once the queue is full, new ones are dropped and counted. Thread-safe.
class Outlet {
 public:
  enum class Kind : uint8_t {
    // Opened anew once its path leads elsewhere, as after rotation.
    kFile,
    // A Unix datagram socket.
    kSyslog,
  };
  static constexpr size_t kMaxQueuedBytes = 16 << 20;

  // `name` is the setting's.
  Outlet(Kind kind, std::string name, std::string path);
  // Gives the waiting lines a moment, and then abandons them.
  ~Outlet();

  // Never waits. `prefix` is syslog's priority and tag, which a file does without. A line
  // may have a `number`, higher than any before it.
  void Write(std::string_view prefix, const std::string& line, int64_t number = 0);
  // The number of the last line that has been written, or 0.
  int64_t written_through() const;
  // Gives the waiting lines a moment, unless writing is failing.
  void Flush();
  v1::OutputStatus Describe() const;

 private:
  // The thread has a share in it, since one that hangs in the kernel outlives the outlet.
  class Queue;

  Kind kind_;
  std::shared_ptr<Queue> queue_;
  std::thread thread_;
};

}  // namespace driftgate
