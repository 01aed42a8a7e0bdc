#include "lib/base/lanes.h"

#include <sched.h>

#include <algorithm>
#include <utility>

namespace driftgate {

int LanesPerStream() {
  constexpr int kMostLanes = 4;
  // Unlike std::thread::hardware_concurrency, this heeds taskset and a container's CPU set.
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) return kMostLanes;
  return std::min(CPU_COUNT(&cores), kMostLanes);
}

void Lanes::Offer(std::function<void()> chore) {
  Lock lock(mutex_);
  chores_.push_back(std::move(chore));
  StartThreads();
  lock.unlock();
  changed_.notify_one();
}

void Lanes::RunBeside(const std::function<void()>& read) {
  RunSteps({.take = [&](size_t /*job*/) {
    read();
    return false;
  }});
}

void Lanes::RunSteps(const Steps& steps) {
  Stream stream{steps};
  for (size_t job = most_jobs(); job > 0; --job) stream.spare.push_back(job - 1);
  Lock lock(mutex_);
  stream_ = &stream;
  RunLane(stream, lock);
  stream_ = nullptr;
  const std::vector<std::jthread> ending = std::exchange(threads_, {});
  lock.unlock();
}

void Lanes::StartThreads() {
  while (stream_ != nullptr && std::ssize(threads_) + 1 < count_) {
    threads_.emplace_back([this, &stream = *stream_] {
      Lock lock(mutex_);
      RunLane(stream, lock);
    });
  }
}

void Lanes::RunLane(Stream& stream, Lock& lock) {
  while (!stream.ended || !stream.taken.empty()) {
    if (!Finish(stream, lock) && !TakeAndWork(stream, lock) && !DoChore(lock)) changed_.wait(lock);
  }
  changed_.notify_all();
}

bool Lanes::Finish(Stream& stream, Lock& lock) {
  if (stream.finishing || stream.taken.empty() || !stream.taken.front().worked) return false;
  const size_t job = stream.taken.front().job;
  stream.finishing = true;
  lock.unlock();
  stream.steps.finish(job);
  lock.lock();
  stream.finishing = false;
  stream.taken.pop_front();
  stream.spare.push_back(job);
  if (!stream.taking) changed_.notify_one();
  return true;
}

bool Lanes::TakeAndWork(Stream& stream, Lock& lock) {
  if (stream.taking || stream.ended || stream.spare.empty()) return false;
  const size_t job = stream.spare.back();
  stream.spare.pop_back();
  stream.taking = true;
  lock.unlock();
  const bool has_job = stream.steps.take(job);
  lock.lock();
  stream.taking = false;
  stream.ended = !has_job;
  if (stream.ended) return true;
  if (!std::exchange(stream.is_first, false)) StartThreads();
  Taken& taken = stream.taken.emplace_back(Taken{job});
  lock.unlock();
  changed_.notify_one();
  stream.steps.work(job);
  lock.lock();
  taken.worked = true;
  return true;
}

bool Lanes::DoChore(Lock& lock) {
  if (chores_.empty()) return false;
  const std::function<void()> chore = std::move(chores_.front());
  chores_.pop_front();
  lock.unlock();
  chore();
  lock.lock();
  return true;
}

}  // namespace driftgate
