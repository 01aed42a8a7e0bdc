// Threads that give way to scoring. On Linux each thread has its own nice value and time slice.
#pragma once

namespace driftgate {

// Lets a thread that wakes with a batch take the calling thread's core, without waiting for its
// slice to end. The caller's share of the processor stays the same. It needs Linux 6.12, and does
// no harm before.
void LetScoringInterrupt();

// The same, and leaves the calling thread about a tenth of a contested core. At idle priority,
// training would hardly move on a busy host, and shutdown waits for it.
void LowerThreadPriority();

}  // namespace driftgate
