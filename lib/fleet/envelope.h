// Windows and findings as messages of a stream. A sensor stands where the attackers are, so all
// that one sends is checked as a client's flows are.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "driftgate/internal/fleet.pb.h"
#include "lib/base/status.h"

namespace driftgate {

// A window that would not fit one message loses flows of its samples, at random, until it does.
// They stay uniform, and its counts exact. `window` has its schema.
std::string PackWindow(internal::Window window);

// In as many parts as it takes for each to fit one message. They are numbered from its number.
std::vector<internal::Findings> SplitFindings(internal::Findings findings);
std::string PackFindings(const internal::Findings& findings);

// These fail with InvalidArgument. They name `sensor` in what they return, and drop any label: a
// label can answer a probe, which is not for a sensor to do.
absl::StatusOr<internal::Window> UnpackWindow(std::string_view bytes, const std::string& sensor);
absl::StatusOr<internal::Findings> UnpackFindings(std::string_view bytes,
                                                  const std::string& sensor);

}  // namespace driftgate
