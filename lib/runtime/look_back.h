#pragma once

#include "lib/adapt/messages.h"
#include "lib/runtime/tables.h"

namespace driftgate {

// Finds contested flows in retained traffic, for when no more comes. Flows that were asked about or
// labelled are left out, since the challenger may have trained on them.
LookedBack FindContested(const LookBack& request, const Tables& tables);

}  // namespace driftgate
