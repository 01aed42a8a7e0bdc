#include "lib/capture/one_sided.h"

#include <fmt/format.h>

namespace driftgate {

void OneSidedWatch::CountConnection(bool both_sides_seen) {
  constexpr int kConnectionsRemembered = 1024;
  ++(both_sides_seen ? both_ways_ : one_way_);
  if (one_sided() && !std::exchange(warned_, true)) {
    warnings_.push_back(fmt::format(
        "the traffic is one-sided: {} of {} TCP connections so far show one direction only. UDP "
        "and ICMP flows are taken as answered, so scans with them go unseen; mirror or export both "
        "directions",
        one_way_, one_way_ + both_ways_));
  }
  if (one_way_ + both_ways_ == kConnectionsRemembered) {
    one_way_ /= 2;
    both_ways_ /= 2;
  }
}

}  // namespace driftgate
