#include "lib/adapt/vetoes.h"

#include "lib/adapt/audit.h"
#include "lib/gate/contested.h"

namespace driftgate {

std::optional<std::string> VetoBeforeProbe(const GateOptions& options, const Contest& models,
                                           const Evidence& past_attacks) {
  if (const int64_t cost = models.challenger.model->ScoringCost();
      cost > options.scoring_cost && cost > models.incumbent.model->ScoringCost()) {
    return fmt::format("it takes {} operations a flow, over the {} of veto.scoring_cost", cost,
                       options.scoring_cost);
  }
  const Accuracy before = AccuracyOn(*models.incumbent.model, past_attacks);
  const Accuracy after = AccuracyOn(*models.challenger.model, past_attacks);
  // One flow is no evidence, however few there are.
  if (before.attacks_caught - after.attacks_caught >
      std::max(1.0, options.recall_loss * before.attacks)) {
    return fmt::format("it catches {} of {} past attacks, and the serving model {}",
                       after.attacks_caught, after.attacks, before.attacks_caught);
  }
  return std::nullopt;
}

std::optional<std::string> VetoOnVolume(const GateOptions& options, const v1::ContestedProbe& probe,
                                        std::span<const v1::Label> labels) {
  const int64_t added = probe.challenger_only().flows() - probe.incumbent_only().flows();
  if (added <= 0) return std::nullopt;
  const double share = static_cast<double>(probe.incumbent_alerts() + added) / probe.compared();
  if (share > options.alert_budget) {
    return fmt::format("it alerts on {:.2f}% of flows, over veto.alert_share", 100 * share);
  }
  if (const double rise = AddedFalseAlerts(probe, labels); rise > options.false_alert_budget) {
    return fmt::format("it adds false alerts on about {:.1f}% of flows, over veto.false_alert_rise",
                       100 * rise);
  }
  return std::nullopt;
}

void ApplyVeto(const std::string& reason, v1::Decision& decision) {
  decision.set_ruling(v1::RULING_REJECT);
  decision.set_reason("the challenger is vetoed: " + reason);
  decision.set_vetoed(true);
  decision.set_certified(false);
}

void ApplyAudit(const v1::Audit& audit, v1::Decision& decision) {
  const std::optional<std::string> shortfall = FirstShortfall(audit);
  if (decision.ruling() != v1::RULING_COMMIT || decision.certified() || !shortfall) return;
  decision.set_ruling(v1::RULING_REJECT);
  decision.set_reason("the challenger seems better, but that is not certified, and " + *shortfall);
}

}  // namespace driftgate
