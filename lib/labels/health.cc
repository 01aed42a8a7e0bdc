#include "lib/labels/health.h"

#include <algorithm>
#include <cmath>

namespace driftgate {
namespace {

// Wilson's interval for the share of attacks, `z` deviations to each side.
v1::Estimate AttackShare(const Stratum& stratum, double z) {
  const double n = stratum.labelled;
  const double share = stratum.attacks / n;
  const double centre = (share + z * z / (2 * n)) / (1 + z * z / n);
  const double reach =
      z * std::sqrt(share * (1 - share) / n + z * z / (4 * n * n)) / (1 + z * z / n);
  v1::Estimate estimate;
  estimate.set_value(share);
  estimate.set_low(stratum.attacks == 0 ? 0 : centre - reach);
  estimate.set_high(stratum.attacks == stratum.labelled ? 1 : centre + reach);
  return estimate;
}

}  // namespace

v1::Health EstimateHealth(const Stratum& alerts, const Stratum& others) {
  constexpr double kZ90 = 1.645;
  // Two intervals of 95% both hold at least 90% of the time.
  constexpr double kZ95 = 1.96;
  v1::Health health;
  health.set_alert_labels(alerts.labelled);
  health.set_other_labels(others.labelled);
  if (alerts.labelled == 0) return health;
  *health.mutable_precision() = AttackShare(alerts, kZ90);
  if (others.labelled == 0 || alerts.attacks + others.attacks == 0) return health;

  const auto recall = [&](double share_of_alerts, double share_of_others) {
    const double caught = share_of_alerts * static_cast<double>(alerts.flows);
    return caught == 0 ? 0
                       : caught / (caught + share_of_others * static_cast<double>(others.flows));
  };
  const v1::Estimate caught = AttackShare(alerts, kZ95);
  const v1::Estimate missed = AttackShare(others, kZ95);
  health.mutable_recall()->set_value(recall(caught.value(), missed.value()));
  health.mutable_recall()->set_low(recall(caught.low(), missed.high()));
  health.mutable_recall()->set_high(recall(caught.high(), missed.low()));
  return health;
}

}  // namespace driftgate
