// Shadow scoring, and the open proposal's contested probe.
#include <algorithm>

#include "lib/adapt/controller.h"
#include "lib/adapt/vetoes.h"
#include "lib/base/random.h"
#include "lib/flow/window.h"

namespace driftgate {
namespace {

// A shadow that arrives late in a window has scored only its last few flows. Even a probe that is
// in a hurry does not end on those.
constexpr int64_t kFewestCompared = 128;
// A certificate needs many contested flows, and is worth a longer wait.
constexpr int64_t kCertificatePatience = 64;
// Once so many new mistakes are waiting to be trained on, a probe makes do with the traffic it has.
constexpr int kMissesThatHurry = 3;
constexpr int kFalseAlertsThatHurry = 8;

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

bool Controller::is_contesting() const {
  return proposal().state() == v1::PROPOSAL_STATE_PROBING && proposal().probe().has_contested();
}

ContestRules Controller::contest_rules(double alpha) const {
  const GateOptions& gate = options_->gate;
  const ContestMode mode = gate.contested == "fixed"       ? ContestMode::kFixed
                           : gate.contested == "certified" ? ContestMode::kCertified
                                                           : ContestMode::kSequential;
  return {mode, gate.miss_cost, alpha,
          mode == ContestMode::kFixed ? gate.probe_size : gate.label_cap, gate.block};
}

std::shared_ptr<const VectorSet> Controller::Excluded(const Contest& contest) const {
  if (!options_->gate.exclude_trained) return nullptr;
  VectorSet vectors = TrainingVectors(contest.incumbent.bundle());
  vectors.merge(TrainingVectors(contest.challenger.bundle()));
  return std::make_shared<const VectorSet>(std::move(vectors));
}

// On probation it is the proposal's challenger that serves, and its incumbent that is in the
// shadow.
void Controller::CountContested(const internal::Window& window, int64_t number, bool of_probation) {
  const VersionedModel& shadow = of_probation ? replaced_ : challenger_;
  const EvidenceKey key =
      of_probation ? probation_key() : EvidenceKey{proposal().id(), v1::PURPOSE_PROBE};
  v1::ContestedProbe& probe = of_probation ? *probation().mutable_contested()
                                           : *proposal().mutable_probe()->mutable_contested();
  const std::shared_ptr<const VectorSet> excluded = Excluded({*incumbent_.model, *shadow.model});
  for (const internal::Sample& offered : window.samples()) {
    if (offered.incumbent_version() != incumbent_.version ||
        offered.shadow_version() != shadow.version)
      continue;
    const bool shadow_only = offered.kind() == internal::SAMPLE_KIND_SHADOW_ONLY;
    if (shadow_only) {
      probe.set_compared(probe.compared() + offered.compared());
      probe.set_incumbent_alerts(probe.incumbent_alerts() +
                                 window.alerts() * offered.compared() / window.flows());
    }
    const bool challenger_only = shadow_only != of_probation;
    if (of_probation) {
      probe.set_incumbent_alerts(probe.incumbent_alerts() +
                                 (shadow_only ? 1 : -1) * offered.population());
    }

    internal::Sample sample = offered;
    if (excluded) Exclude(*excluded, sample);
    if (sample.flows().empty()) continue;
    v1::ContestedSide& side =
        challenger_only ? *probe.mutable_challenger_only() : *probe.mutable_incumbent_only();
    side.set_flows(side.flows() + sample.population());
    side.set_sampled(side.sampled() + sample.flows_size());
    Random(options_->seed, "contested order", number).Shuffle(*sample.mutable_flows());
    commands_.emplace_back(SaveContested{key, number, challenger_only, std::move(sample)});
  }
}

absl::Status Controller::On(const LookedBack& event) {
  if (!is_contesting()) return absl::OkStatus();
  proposal().mutable_probe()->mutable_contested()->set_looked_back(true);
  for (const auto& [number, window] : event.windows)
    CountContested(window, number, /*of_probation=*/false);
  Pursue();
  return absl::OkStatus();
}

// Sets the decision and, if that leaves it undecided with every pick answered, picks more.
void Controller::OnContestedLabels(const Evidence& rows) {
  v1::Proposal& open = proposal();
  v1::ContestedProbe& probe = *open.mutable_probe()->mutable_contested();
  const ContestRules rules = contest_rules(open.probe().alpha());
  const std::vector<v1::Label> labels = LabelsOf(rows);
  v1::Decision& decision = *open.mutable_decision() =
      DecideContested(rules, probe, labels, /*is_over=*/false);

  if (decision.ruling() == v1::RULING_UNDECIDED && std::ssize(labels) >= probe.picks_size()) {
    const bool certifies = rules.mode == ContestMode::kCertified;
    const bool has_room = probe.picks_size() < rules.cap;
    const internal::LabelReview& review = state_.trigger().review();
    const bool overtaken =
        !certifies && probe.compared() >= kFewestCompared &&
        (review.misses() >= kMissesThatHurry || review.false_alerts() >= kFalseAlertsThatHurry);
    const bool wants_traffic =
        has_room && !overtaken &&
        probe.compared() < options_->gate.shadow_flows * (certifies ? kCertificatePatience : 1);
    if (wants_traffic && idle_ && !certifies && !probe.looked_back()) {
      commands_.emplace_back(LookBack{open.probe().as_of_window(), incumbent_, challenger_});
      return;
    }
    const bool patient = wants_traffic && !probe.looked_back();
    if (PickContested(rules, patient || certifies, DeriveSeed(options_->seed, "probe", open.id()),
                      probe)) {
      open.mutable_probe_labels()->set_needed(probe.picks_size());
    } else if (!patient) {
      decision = DecideContested(rules, probe, labels, /*is_over=*/true);
    }
  }
  if (policy_->guarded && decision.ruling() == v1::RULING_COMMIT) Guard(labels);
}

// Turns a commit into a rejection where the vetoes or the audit call for it.
void Controller::Guard(std::span<const v1::Label> labels) {
  v1::Proposal& open = proposal();
  if (const auto veto = VetoOnVolume(options_->gate, open.probe().contested(), labels)) {
    ApplyVeto(*veto, *open.mutable_decision());
  } else if (!open.decision().certified() && !open.audit().comparable()) {
    open.mutable_decision()->set_ruling(v1::RULING_REJECT);
    open.mutable_decision()->set_reason("a gain is estimated but not certified, and " +
                                        open.audit().findings(0));
  }
}

}  // namespace driftgate
