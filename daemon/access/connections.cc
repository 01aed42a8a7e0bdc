#include "daemon/access/connections.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <thread>
#include <tuple>

namespace driftgate {
namespace {

// 0 if it is not an open socket.
ino_t SocketInode(int descriptor) {
  struct stat status{};
  return fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

}  // namespace

bool Connections::Entry::IsOpen() const { return SocketInode(descriptor) == inode; }

void Connections::Entry::ShutDown() const {
  // The number may be given to another socket at any moment, but a copy's cannot.
  const int copy = dup(descriptor);
  if (SocketInode(copy) == inode) shutdown(copy, SHUT_RDWR);
  close(copy);
  // A flood must not outrun gRPC, which closes the descriptor once it notices.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(100);
  while (IsOpen() && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::microseconds(100));
}

bool Connections::Add(int descriptor, std::string peer, size_t limit) {
  std::shared_ptr<Entry> evicted;
  std::unique_lock lock(mutex_);
  if (entries_.size() >= limit)
    std::erase_if(entries_, [](const auto& entry) { return !entry->IsOpen(); });
  if (entries_.size() >= limit) {
    const auto idlest = std::ranges::min_element(entries_, {}, [](const auto& entry) {
      return std::tuple(entry.use_count() > 1, entry->admitted, entry->last_use);
    });
    if (idlest == entries_.end() || idlest->use_count() > 1) return false;
    evicted = *idlest;
    entries_.erase(idlest);
  }
  entries_.push_back(std::make_shared<Entry>(Entry{.descriptor = descriptor,
                                                   .inode = SocketInode(descriptor),
                                                   .peer = std::move(peer),
                                                   .last_use = ++uses_}));
  lock.unlock();
  if (evicted) evicted->ShutDown();
  return true;
}

std::shared_ptr<void> Connections::Use(std::string_view peer) {
  const std::lock_guard lock(mutex_);
  // An older one of the same name has been closed.
  const auto found = std::find_if(entries_.rbegin(), entries_.rend(),
                                  [&](const auto& entry) { return entry->peer == peer; });
  if (found == entries_.rend()) return nullptr;
  (*found)->admitted = true;
  (*found)->last_use = ++uses_;
  return *found;
}

}  // namespace driftgate
