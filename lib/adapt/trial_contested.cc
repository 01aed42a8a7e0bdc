// The part of a trial that labels the flows on which the two models disagree.
#include <algorithm>

#include "lib/adapt/trial.h"
#include "lib/base/random.h"
#include "lib/gate/contested.h"

namespace driftgate {
namespace {

// A shadow that is deployed late in a window has scored only its last few flows. Even a probe in a
// hurry waits until both models have scored this many.
constexpr int64_t kFewestCompared = 128;
// How many times `gate.shadow_flows` a trial waits for contested flows. A certificate needs many of
// them, and nothing is held up by probation.
constexpr int64_t kCertificatePatience = 64;
constexpr int64_t kProbationPatience = 4;
// On probation, an estimate is clear at this many standard errors from 0: a one-sided 90%.
constexpr double kClearErrors = 1.28;

// Leaves out the `excluded` flows, and as large a share of the population.
void Exclude(const VectorSet& excluded, internal::Sample& sample) {
  auto& flows = *sample.mutable_flows();
  const int64_t before = flows.size();
  const auto is_excluded = [&](const v1::ScoredFlow& flow) {
    return excluded.contains(VectorHash(ToEvidence(flow)));
  };
  flows.erase(std::remove_if(flows.begin(), flows.end(), is_excluded), flows.end());
  if (before > 0) sample.set_population(sample.population() * flows.size() / before);
}

}  // namespace

void Trial::CountContested(const internal::Window& window, int64_t number, StepContext& step) {
  const bool on_probation = kind_ == Kind::kProbation;
  const int64_t serving = (on_probation ? models_.challenger : models_.incumbent).version;
  v1::ContestedProbe& probe = *plan_.mutable_contested();
  const std::shared_ptr<const VectorSet> excluded = ExcludedVectors(step.options.gate);
  for (const internal::Sample& offered : window.samples()) {
    if (offered.incumbent_version() != serving || offered.shadow_version() != shadow()->version)
      continue;
    const bool shadow_only = offered.kind() == internal::SAMPLE_KIND_SHADOW_ONLY;
    int64_t incumbent_alerts = 0;
    if (shadow_only) {
      probe.set_compared(probe.compared() + offered.compared());
      incumbent_alerts = window.alerts() * offered.compared() / window.flows();
    }
    // A window counts the alerts of the serving model, which on probation is the challenger.
    if (on_probation) incumbent_alerts += (shadow_only ? 1 : -1) * offered.population();
    probe.set_incumbent_alerts(probe.incumbent_alerts() + incumbent_alerts);

    internal::Sample sample = offered;
    if (excluded) Exclude(*excluded, sample);
    if (sample.flows().empty()) continue;
    const bool challenger_only = shadow_only != on_probation;
    v1::ContestedSide& side =
        challenger_only ? *probe.mutable_challenger_only() : *probe.mutable_incumbent_only();
    side.set_flows(side.flows() + sample.population());
    side.set_sampled(side.sampled() + sample.flows_size());
    Random(step.options.seed, "contested order", number).Shuffle(*sample.mutable_flows());
    step.Emit(SaveContested{key(), number, challenger_only, std::move(sample)});
  }
}

void Trial::OnLookedBack(const LookedBack& event, StepContext& step) {
  if (!plan_.has_contested()) return;
  plan_.mutable_contested()->set_looked_back(true);
  for (const auto& [number, window] : event.windows) CountContested(window, number, step);
  step.requests_evidence = true;
}

GateEvidence Trial::ContestedEvidence(std::span<const v1::Label> labels,
                                      const StepContext& step) const {
  const GateOptions& options = step.options.gate;
  ContestRules rules{ContestMode::kSequential, options.miss_cost, step.policy.gate.alpha,
                     options.label_cap, options.block};
  if (kind_ == Kind::kProbe) {
    rules.alpha = plan_.alpha();
    if (options.contested == "certified") rules.mode = ContestMode::kCertified;
    if (options.contested == "fixed") rules.mode = ContestMode::kFixed;
    if (options.contested == "fixed") rules.cap = options.probe_size;
  }
  return {.rules = rules, .contested = &plan_.contested(), .labels = labels};
}

bool Trial::PickMore(const ContestRules& rules, bool patient, StepContext& step) {
  const char* purpose = kind_ == Kind::kProbe ? "probe" : "probation";
  if (!PickContested(rules, patient, DeriveSeed(step.options.seed, purpose, proposal_id_),
                     *plan_.mutable_contested()))
    return false;
  labels_.set_needed(plan_.contested().picks_size());
  if (kind_ == Kind::kProbe) step.requests_evidence = true;
  if (kind_ == Kind::kProbation) step.Emit(*AwaitedLabels(step));
  return true;
}

void Trial::JudgeContestedProbe(std::span<const v1::Label> labels, bool hurry, StepContext& step) {
  const v1::ContestedProbe& probe = plan_.contested();
  GateEvidence evidence = ContestedEvidence(labels, step);
  const ContestRules& rules = evidence.rules;
  decision_ = step.policy.gate.decide(evidence);

  if (decision_.ruling() == v1::RULING_UNDECIDED && std::ssize(labels) >= probe.picks_size()) {
    const bool certifies = rules.mode == ContestMode::kCertified;
    const int64_t flows_wanted =
        step.options.gate.shadow_flows * (certifies ? kCertificatePatience : 1);
    const bool hurries = hurry && !certifies && probe.compared() >= kFewestCompared;
    const bool patient = probe.picks_size() < rules.cap && !hurries && !probe.looked_back() &&
                         probe.compared() < flows_wanted;
    if (patient && step.traffic.idle() && !certifies)
      return step.Emit(LookBack{plan_.as_of_window(), models_.incumbent, models_.challenger});
    // More labels cannot bring a certificate once a pick was not left to chance.
    const bool futile = certifies && probe.chance_picks() < probe.picks_size();
    if (!futile && (PickMore(rules, patient || certifies, step) || patient)) return;
    evidence.is_over = true;
    decision_ = step.policy.gate.decide(evidence);
  }
  if (!step.policy.deployment.guarded || decision_.ruling() != v1::RULING_COMMIT) return;
  if (const auto veto = VetoOnVolume(step.options.gate, probe, labels)) ApplyVeto(*veto, decision_);
}

// The challenger is kept unless there is clear evidence against it.
void Trial::JudgeProbation(std::span<const v1::Label> labels, StepContext& step) {
  const v1::ContestedProbe& probe = plan_.contested();
  GateEvidence evidence = ContestedEvidence(labels, step);
  const ContestRules& rules = evidence.rules;
  decision_ = step.policy.gate.decide(evidence);
  if (IsConclusive(decision_, rules.alpha)) return;
  decision_.set_ruling(v1::RULING_UNDECIDED);
  if (std::ssize(labels) < probe.picks_size()) return;

  const std::optional<std::string> veto =
      labels.empty() ? std::nullopt : VetoOnVolume(step.options.gate, probe, labels);
  const bool clear = std::abs(decision_.gain()) > kClearErrors * decision_.gain_standard_error();
  if (!clear && !veto && probe.picks_size() < rules.cap) {
    // One block for each window, so that it sees more than one minute of traffic.
    if (probe.picks_size() >= (step.traffic.windows() - plan_.as_of_window()) * rules.block) return;
    const bool patient = probe.compared() < kProbationPatience * step.options.gate.shadow_flows;
    if (PickMore(rules, patient, step) || patient) return;
  }
  evidence.is_over = true;
  decision_ = step.policy.gate.decide(evidence);
  if (veto) {
    ApplyVeto(*veto, decision_);
  } else if (!clear) {
    decision_.set_ruling(v1::RULING_COMMIT);
    decision_.set_reason("the new model is not clearly worse: " +
                         DescribeSides(probe, labels, "the one before"));
  } else if (decision_.gain() < 0) {
    decision_.set_reason("the new model is clearly worse: " +
                         DescribeSides(probe, labels, "the one before"));
  }
}

}  // namespace driftgate
