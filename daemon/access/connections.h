#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace driftgate {

// Bounds the connections of one gRPC listener, which gRPC 1.51 cannot do. gRPC owns each descriptor
// and does not say when it closes one, so a connection is known by its socket's inode. Thread-safe.
class Connections {
 public:
  // Notes a new connection, which calls will name as `peer`. At `limit` it takes the place of an
  // idle one: first of those that never had a call admitted, and then the least recently used.
  // False if all are busy.
  bool Add(int descriptor, std::string peer, size_t limit);

  // The connection is busy for as long as the result is held.
  std::shared_ptr<void> Use(std::string_view peer);

 private:
  struct Entry {
    bool IsOpen() const;
    void ShutDown() const;

    int descriptor;
    ino_t inode;
    std::string peer;
    bool admitted = false;
    int64_t last_use;
  };

  std::mutex mutex_;
  // Guarded by `mutex_`. An entry that is shared is busy.
  std::vector<std::shared_ptr<Entry>> entries_;
  int64_t uses_ = 0;
};

}  // namespace driftgate
