// Drift Detection Method (Gama et al. 2004). With error rate p and s = sqrt(p (1 - p) / n), it
// remembers the smallest p + s from n > 30 on, and alarms when p + s > p_min + 3 s_min.
#include <cmath>

#include "lib/drift/monitor.h"

namespace driftgate {

bool ObserveDdm(bool wrong, internal::ErrorMonitorState& state) {
  constexpr int kWarmUp = 30;
  state.set_seen(state.seen() + 1);
  state.set_errors(state.errors() + (wrong ? 1 : 0));
  if (state.seen() <= kWarmUp) return false;
  const auto n = static_cast<double>(state.seen());
  const double p = static_cast<double>(state.errors()) / n;
  const double s = std::sqrt(p * (1 - p) / n);
  if (!state.has_least_rate() || p + s <= state.least_rate() + state.least_deviation()) {
    state.set_least_rate(p);
    state.set_least_deviation(s);
  }
  return p + s > state.least_rate() + 3 * state.least_deviation();
}

}  // namespace driftgate
