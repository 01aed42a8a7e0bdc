#include "lib/gate/gate.h"

#include <algorithm>

#include "lib/model/accuracy.h"

namespace driftgate {

v1::Decision MakeDecision(v1::Ruling ruling, std::string reason, bool certified) {
  v1::Decision decision;
  decision.set_ruling(ruling);
  decision.set_reason(std::move(reason));
  decision.set_certified(certified);
  return decision;
}

void Tally(std::span<const ProbeOutcome> outcomes, v1::Decision& decision) {
  Accuracy incumbent;
  Accuracy challenger;
  for (const ProbeOutcome& outcome : outcomes) {
    const v1::Label label = outcome.attack ? v1::LABEL_ATTACK : v1::LABEL_BENIGN;
    incumbent.Add(label, outcome.incumbent_right == outcome.attack);
    challenger.Add(label, outcome.challenger_right == outcome.attack);
  }
  decision.set_benign(static_cast<int>(incumbent.benign));
  decision.set_attack(static_cast<int>(incumbent.attacks));
  if (outcomes.empty()) return;
  const auto best_known = [](const Accuracy& a) {
    return a.balanced().value_or(a.plain().value_or(0));
  };
  decision.set_incumbent_accuracy(best_known(incumbent));
  decision.set_challenger_accuracy(best_known(challenger));
}

std::vector<double> Gains(std::span<const ProbeOutcome> outcomes) {
  std::vector<double> gains(outcomes.size());
  std::ranges::transform(outcomes, gains.begin(), &ProbeOutcome::gain);
  return gains;
}

}  // namespace driftgate
