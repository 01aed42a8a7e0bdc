#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "lib/base/lanes.h"

namespace driftgate {

// The blocks of one input, in order. Lanes that have time prepare the next few, and the caller
// prepares those that they have not. For one caller.
template <typename Block>
class ReadAhead {
 public:
  struct Steps {
    // One at a time and in order. It must never wait long. Returns false for the last block.
    std::function<bool(Block&)> read;
    // Side by side.
    std::function<void(Block&)> decode = [](Block&) {};
  };

  // `lanes` must outlive this. So many Blocks are made, and reused in turn.
  ReadAhead(Lanes& lanes, size_t blocks, Steps steps)
      : ring_(std::make_shared<Ring>(lanes, blocks, std::move(steps))) {}
  ReadAhead(const ReadAhead&) = delete;
  // Waits for the steps that are under way.
  ~ReadAhead() { ring_->Close(); }

  // It lasts until the next call. There must be one. Nothing is prepared ahead until the second is
  // asked for, so a small input costs nothing more.
  Block& Next() { return ring_->Next(); }

 private:
  class Ring : public std::enable_shared_from_this<Ring> {
   public:
    Ring(Lanes& lanes, size_t blocks, Steps steps)
        : lanes_(lanes), steps_(std::move(steps)), slots_(blocks) {}

    Block& Next() {
      Lock lock(mutex_);
      released_ = given_;
      Slot& slot = slots_[given_++ % slots_.size()];
      if (slot.ready) AskForHelp();
      while (!slot.ready) {
        if (!Prepare(lock)) changed_.wait(lock);
      }
      slot.ready = false;
      return slot.block;
    }

    void Close() {
      Lock lock(mutex_);
      ended_ = true;
      changed_.wait(lock, [this] { return busy_ == 0; });
    }

   private:
    using Lock = std::unique_lock<std::mutex>;
    struct Slot {
      Block block;
      bool ready = false;
    };

    bool CanRead() const { return !reading_ && !ended_ && begun_ < released_ + slots_.size(); }

    bool Prepare(Lock& lock) {
      if (!CanRead()) return false;
      Slot& slot = slots_[begun_++ % slots_.size()];
      reading_ = true;
      ++busy_;
      lock.unlock();
      const bool more = steps_.read(slot.block);
      lock.lock();
      reading_ = false;
      ended_ = ended_ || !more;
      AskForHelp();
      changed_.notify_one();
      lock.unlock();
      steps_.decode(slot.block);
      lock.lock();
      slot.ready = true;
      --busy_;
      changed_.notify_one();
      return true;
    }

    void AskForHelp() {
      if (released_ == 0 || !CanRead() || std::exchange(asked_, true)) return;
      lanes_.Offer([weak = this->weak_from_this()] {
        const std::shared_ptr<Ring> ring = weak.lock();
        if (ring == nullptr) return;
        Lock lock(ring->mutex_);
        ring->asked_ = false;
        ring->Prepare(lock);
      });
    }

    Lanes& lanes_;
    const Steps steps_;
    std::mutex mutex_;
    std::condition_variable changed_;
    std::vector<Slot> slots_;
    // Counts of blocks.
    size_t begun_ = 0;
    size_t given_ = 0;
    size_t released_ = 0;
    int busy_ = 0;
    bool reading_ = false;
    bool ended_ = false;
    bool asked_ = false;
  };

  std::shared_ptr<Ring> ring_;
};

}  // namespace driftgate
