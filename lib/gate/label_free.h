// Gates that take no probe labels. `disagreement` commits when the models differ enough on a
// window. `atc` (average thresholded confidence, Garg et al. 2022) and `doc` (difference of
// confidences, Guillory et al. 2021) estimate each model's accuracy on the window from its
// confidence there and on its own validation rows. None bounds its errors.
#pragma once

#include <algorithm>

#include <fmt/core.h>

#include "lib/base/statistics.h"
#include "lib/gate/gate.h"

namespace driftgate {

inline std::vector<double> Confidences(std::vector<double> probabilities) {
  for (double& p : probabilities) p = std::max(p, 1 - p);
  return probabilities;
}

inline double ValidationAccuracy(const ModelView& model) {
  double right = 0;
  for (size_t i = 0; i < model.validation_attacks.size(); ++i) {
    right += (model.validation_probabilities[i] >= 0.5) == model.validation_attacks[i] ? 1 : 0;
  }
  return right / static_cast<double>(model.validation_attacks.size());
}

inline v1::Decision CompareByEstimate(const ModelView& incumbent, const ModelView& challenger,
                                      double (*estimate)(const ModelView&)) {
  if (incumbent.validation_attacks.empty() || challenger.validation_attacks.empty()) {
    return MakeDecision(v1::RULING_REJECT,
                        "a stripped model has no labelled rows to estimate its accuracy from");
  }
  const double before = estimate(incumbent);
  const double after = estimate(challenger);
  v1::Decision decision = MakeDecision(
      after >= before ? v1::RULING_COMMIT : v1::RULING_REJECT,
      fmt::format("without labels, the challenger's accuracy is put at {:.1f}% against the "
                  "incumbent's {:.1f}%",
                  100 * after, 100 * before));
  decision.set_incumbent_accuracy(before);
  decision.set_challenger_accuracy(after);
  return decision;
}

inline double AtcAccuracy(const ModelView& model) {
  std::vector<double> validation = Confidences(model.validation_probabilities);
  std::ranges::sort(validation);
  const double cut = Quantile(validation, 1 - ValidationAccuracy(model));
  const std::vector<double> window = Confidences(model.window_probabilities);
  return static_cast<double>(std::ranges::count_if(window, [&](double c) { return c > cut; })) /
         static_cast<double>(window.size());
}

inline double DocAccuracy(const ModelView& model) {
  return ValidationAccuracy(model) - (Mean(Confidences(model.validation_probabilities)) -
                                      Mean(Confidences(model.window_probabilities)));
}

inline v1::Decision DecideDisagreement(const GateEvidence& evidence) {
  constexpr double kDisagreementNeeded = 0.15;
  const ModelView& incumbent = evidence.incumbent;
  const ModelView& challenger = evidence.challenger;
  double differing = 0;
  for (size_t i = 0; i < incumbent.window_alerts.size(); ++i) {
    differing += incumbent.window_alerts[i] != challenger.window_alerts[i] ? 1 : 0;
  }
  const double share = differing / static_cast<double>(incumbent.window_alerts.size());
  return MakeDecision(
      share >= kDisagreementNeeded ? v1::RULING_COMMIT : v1::RULING_REJECT,
      fmt::format("the models differ on {:.1f}% of the window, and {:.0f}% is needed", 100 * share,
                  100 * kDisagreementNeeded));
}

inline v1::Decision DecideAtc(const GateEvidence& evidence) {
  return CompareByEstimate(evidence.incumbent, evidence.challenger, AtcAccuracy);
}

inline v1::Decision DecideDoc(const GateEvidence& evidence) {
  return CompareByEstimate(evidence.incumbent, evidence.challenger, DocAccuracy);
}

inline constexpr Gate kDisagreementGate{.needs = {EvidenceKind::kWindow},
                                        .decide = DecideDisagreement};
inline constexpr Gate kAtcGate{.needs = {.kind = EvidenceKind::kWindow, .probabilities = true},
                               .decide = DecideAtc};
inline constexpr Gate kDocGate{.needs = kAtcGate.needs, .decide = DecideDoc};

}  // namespace driftgate
