#include "lib/adapt/probe.h"

#include <algorithm>
#include <numbers>

namespace driftgate {
namespace {

bool IsSequential(const Policy& policy) {
  return policy.input == GateInput::kSequence || policy.input == GateInput::kDeferrableSequence;
}

int PlannedSize(const Policy& policy, const GateOptions& options) {
  return policy.input == GateInput::kCheckThenProbe ? (options.probe_size + 1) / 2
                                                    : options.probe_size;
}

// Unsure answers say nothing about either model, and are left out.
std::vector<ProbeOutcome> Outcomes(const Contest& contest, const Evidence& rows) {
  const std::vector<double> before = ScoreEvidence(contest.incumbent, rows);
  const std::vector<double> after = ScoreEvidence(contest.challenger, rows);
  std::vector<ProbeOutcome> outcomes;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (!IsKnown(rows[i].label())) continue;
    const bool attack = IsAttack(rows[i]);
    outcomes.push_back({.attack = attack,
                        .incumbent_right = contest.incumbent.Alerts(before[i]) == attack,
                        .challenger_right = contest.challenger.Alerts(after[i]) == attack});
  }
  return outcomes;
}

v1::Decision Decide(const Policy& policy, const ProbeLook& look) {
  if (look.outcomes.empty()) {
    return MakeDecision(v1::RULING_REJECT, "no probe flow was labelled benign or attack");
  }
  v1::Decision decision = policy.decide(look);
  Tally(look.outcomes, decision);
  return decision;
}

ModelView ViewOf(const Model& model, const FeatureRows& window, bool with_probabilities) {
  ModelView view;
  std::vector<double> scores;
  model.Score(window, scores);
  for (const double score : scores) view.window_alerts.push_back(model.Alerts(score));
  if (!with_probabilities) return view;
  view.window_probabilities = model.Probabilities(window);
  view.validation_probabilities = model.Probabilities(FeaturesOf(model.held_out()));
  for (const internal::EvidenceRow& row : model.held_out())
    view.validation_attacks.push_back(IsAttack(row));
  return view;
}

}  // namespace

double ProposalLevel(const Policy& policy, const GateOptions& options, int64_t earlier,
                     double spent) {
  const double budget = options.lifetime_alpha;
  if (budget == 0) return options.alpha != 0 ? options.alpha : policy.alpha;
  const double root = std::numbers::pi * static_cast<double>(earlier + 1);
  const double share = options.lifetime_spending == "bonferroni"
                           ? budget / options.lifetime_proposals
                           : 6 * budget / (root * root);
  // The settings may have changed since the earlier shares were given.
  const double left = budget - spent;
  return left < 1e-9 * budget ? 0 : std::min(share, left);
}

int FirstProbeSize(const Policy& policy, const GateOptions& options) {
  const int planned = PlannedSize(policy, options);
  return IsSequential(policy) ? std::min(options.block, planned) : planned;
}

void JudgeProbe(const Policy& policy, const GateOptions& options, const Contest& contest,
                const Evidence& answered, v1::Proposal& proposal) {
  const std::vector<ProbeOutcome> outcomes = Outcomes(contest, answered);
  v1::Decision decision = MakeDecision(v1::RULING_UNDECIDED, "the probe is not all answered");
  Tally(outcomes, decision);
  const int drawn = proposal.probe_labels().needed();
  const int usable = static_cast<int>(outcomes.size());
  if (std::ssize(answered) >= drawn) {
    v1::ProbePlan& plan = *proposal.mutable_probe();
    const int planned = PlannedSize(policy, options);
    const int cap = std::max(planned, options.probe_cap);
    // On one class alone, a model that alerts on everything never loses.
    const bool both_classes = decision.benign() > 0 && decision.attack() > 0;
    const bool spent =
        (both_classes && (usable >= planned || plan.deferrals() > 0)) || drawn >= cap;
    const bool defers = policy.input == GateInput::kDeferrableSequence;
    if (spent || (both_classes && IsSequential(policy))) {
      const int looks = defers && options.deferral == "refresh" ? options.deferral_windows + 1 : 1;
      decision = Decide(policy, {outcomes, plan.alpha() / looks, planned, options.margin});
    } else {
      decision.set_reason(both_classes ? "some answers were unsure"
                                       : "the probe lacks a class so far");
    }
    if (decision.ruling() == v1::RULING_UNDECIDED) {
      if (!spent) {
        const int more =
            usable < planned ? std::min(options.block, planned - usable) : options.block;
        proposal.mutable_probe_labels()->set_needed(std::min(cap, drawn + more));
      } else if (defers && plan.deferrals() < options.deferral_windows) {
        plan.set_deferred(true);
      } else {
        decision.set_ruling(v1::RULING_REJECT);
        decision.set_reason("the probe ended undecided: " + decision.reason());
      }
    }
  }
  decision.set_unsure(static_cast<int>(answered.size()) - usable);
  decision.set_certified(policy.alpha > 0 && decision.ruling() == v1::RULING_COMMIT);
  *proposal.mutable_decision() = std::move(decision);
}

void ResumeProbe(const GateOptions& options, int64_t window, v1::Proposal& proposal) {
  v1::ProbePlan& plan = *proposal.mutable_probe();
  plan.set_deferred(false);
  plan.set_deferrals(plan.deferrals() + 1);
  if (options.deferral != "cohort") {
    plan.set_first_window(window);
    plan.set_as_of_window(window);
  }
  if (options.deferral == "refresh") {
    plan.set_round(plan.round() + 1);
    proposal.clear_probe_labels();
  }
  proposal.mutable_probe_labels()->set_needed(proposal.probe_labels().needed() + options.block);
}

std::vector<v1::Label> LabelsOf(const Evidence& rows) {
  std::vector<v1::Label> labels(rows.size());
  std::ranges::transform(rows, labels.begin(), &internal::EvidenceRow::label);
  return labels;
}

v1::Decision JudgeHoldout(const Policy& policy, const GateOptions& options, const Contest& contest,
                          const Evidence& rows) {
  const std::vector<ProbeOutcome> outcomes = Outcomes(contest, rows);
  return Decide(policy, {outcomes, policy.alpha, options.probe_size, options.margin});
}

v1::Decision JudgeUnlabelled(const Policy& policy, const Contest& contest,
                             const FeatureRows& window) {
  const bool probabilities = policy.input == GateInput::kWindowAndValidation;
  return policy.decide_unlabelled(ViewOf(contest.incumbent, window, probabilities),
                                  ViewOf(contest.challenger, window, probabilities));
}

}  // namespace driftgate
