#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lib/base/status.h"

namespace driftgate {

// The addresses, networks, domains and URLs that a STIX 2 pattern asks for; none if it is about
// other things. Conditions on ports and protocols are dropped. Fails for a pattern that those
// values alone would not stand for.
absl::StatusOr<std::vector<std::string>> ValuesOfStixPattern(std::string_view pattern);

}  // namespace driftgate
