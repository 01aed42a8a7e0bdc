#pragma once

#include "lib/base/lanes.h"

namespace driftgate {

// Calls `read` with so many lanes, all of them at work.
template <typename Read>
void BesideLanes(int count, Read read) {
  Lanes lanes(count);
  lanes.RunBeside([&] { read(lanes); });
}

}  // namespace driftgate
