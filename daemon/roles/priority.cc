#include "daemon/roles/priority.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdint>

#include <spdlog/spdlog.h>

namespace driftgate {
namespace {

// The `struct sched_attr` of sched_setattr(2), which the C library lacks.
struct SchedulingAttributes {
  uint32_t size = sizeof(SchedulingAttributes);
  uint32_t policy = SCHED_BATCH;
  uint64_t flags = 0;
  int32_t nice = 0;
  uint32_t priority = 0;
  // A thread with a shorter one, as the default is, goes first.
  uint64_t slice_ns = 20'000'000;
  std::array<uint64_t, 2> deadline_and_period{};
};

void RunInBackground(int nicer_by) {
  const SchedulingAttributes attributes{.nice = getpriority(PRIO_PROCESS, getpid()) + nicer_by};
  if (syscall(SYS_sched_setattr, 0, &attributes, 0) != 0)
    spdlog::warn("background work may delay scoring; allow the system call sched_setattr");
}

}  // namespace

void LetScoringInterrupt() { RunInBackground(0); }

void LowerThreadPriority() { RunInBackground(10); }

}  // namespace driftgate
