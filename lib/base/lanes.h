#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace driftgate {

// How many lanes one stream of flows is given. Beyond a few, its ordered steps set the pace.
int LanesPerStream();

// Threads that share all the work on one stream. None has a fixed task: each does whichever step is
// ready and furthest along, so they stay busy whether reading or judging is the slower.
class Lanes {
 public:
  explicit Lanes(int count = LanesPerStream()) : count_(count) {}

  int count() const { return count_; }

  // Carries jobs through three steps, on the caller's thread and up to count() - 1 others:
  //   bool take(Job&)     one at a time, until it returns false
  //   void work(Job&)     side by side
  //   void finish(Job&)   one at a time, in the order taken
  // Two Jobs for each lane are reused, so memory is bounded and a slow `finish` holds `take` back.
  // No thread is started for a lone job. Returns once every job that was taken is finished.
  template <typename Job, typename Take, typename Work, typename Finish>
  void Run(Take take, Work work, Finish finish) {
    std::vector<Job> jobs(most_jobs());
    RunSteps({.take = [&](size_t job) { return take(jobs[job]); },
              .work = [&](size_t job) { work(jobs[job]); },
              .finish = [&](size_t job) { finish(jobs[job]); }});
  }

  // Calls `read` on this thread, while the other lanes do the chores that are offered meanwhile.
  void RunBeside(const std::function<void()>& read);

  // Work for a lane that has no step to do. It may never be done. Thread-safe.
  void Offer(std::function<void()> chore);

 private:
  struct Steps {
    std::function<bool(size_t)> take;
    std::function<void(size_t)> work;
    std::function<void(size_t)> finish;
  };
  struct Taken {
    size_t job;
    bool worked = false;
  };
  // One call of Run.
  struct Stream {
    const Steps& steps;
    std::vector<size_t> spare;
    std::deque<Taken> taken;
    bool is_first = true;
    bool taking = false;
    bool finishing = false;
    bool ended = false;
  };
  using Lock = std::unique_lock<std::mutex>;

  size_t most_jobs() const { return 2 * static_cast<size_t>(count_); }
  void RunSteps(const Steps& steps);
  // These need `mutex_`. The last three return whether there was anything to do.
  void StartThreads();
  void RunLane(Stream& stream, Lock& lock);
  bool Finish(Stream& stream, Lock& lock);
  bool TakeAndWork(Stream& stream, Lock& lock);
  bool DoChore(Lock& lock);

  const int count_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> chores_;
  Stream* stream_ = nullptr;
  std::vector<std::jthread> threads_;
};

}  // namespace driftgate
