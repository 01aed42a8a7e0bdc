// driftgate_probes REFERENCE CURRENT [REFERENCE CURRENT...]
// The contested probe beside a random one and VBC-SG, on the same pairs of models. Each pair is
// scored once on the evaluation role; probes are then simulated from those rates, and decided by
// the production gates.
#include <algorithm>
#include <array>
#include <cstdlib>

#include "lib/adapt/training.h"
#include "lib/base/statistics.h"
#include "lib/gate/bernstein.h"
#include "lib/gate/contested.h"
#include "lib/gate/point.h"
#include "lib/study/roles.h"

namespace driftgate {
namespace {

constexpr int kProbeLabels = 32;
constexpr int kBlockLabels = 16;
constexpr int kDecisionsPerPair = 1000;
constexpr int kCertificatesPerPair = 9;
constexpr double kLevel = 0.05;
constexpr double kClearGain = 0.02;
// A sequential probe that has no certificate by then counts as this many labels.
constexpr int kMostLabels = 4096;
// The traffic that is scored in the shadow: the default's for a decision, and a day of a small
// site's for a certificate.
constexpr int kShadowFlows = 4096;
constexpr int kShadowFlowsToCertify = 1'000'000;

struct ModelPair {
  // By class, benign first: the flows of the evaluation sample.
  std::array<std::vector<ProbeOutcome>, 2> outcomes;
  // In balanced accuracy.
  double gain = 0;

  const ProbeOutcome& Draw(double prevalence, Random& random) const {
    const std::vector<ProbeOutcome>& of_class = outcomes[random.Unit() < prevalence ? 1 : 0];
    return of_class[random.Below(of_class.size())];
  }
};

absl::StatusOr<ModelPtr> TrainAt(const Roles& roles, const char* learner, double drift,
                                 size_t per_class, uint64_t seed) {
  FlowDraw draw(roles, Role::kTraining, drift, 0.5, Random(seed, "training", per_class));
  return TrainFirstModel(
      roles.pools().schema,
      {.training = draw.Take(2 * per_class), .traffic = TrafficSample::Split(draw.Take(512), 128)},
      {learner}, seed);
}

ModelPair ComparePair(const Model& incumbent, const Model& challenger, const Evidence& rows) {
  const std::vector<double> before = ScoreEvidence(incumbent, rows);
  const std::vector<double> after = ScoreEvidence(challenger, rows);
  ModelPair pair;
  for (size_t i = 0; i < rows.size(); ++i) {
    const bool attack = IsAttack(rows[i]);
    pair.outcomes[attack ? 1 : 0].push_back(
        {attack, incumbent.Alerts(before[i]) == attack, challenger.Alerts(after[i]) == attack});
  }
  pair.gain = (Mean(Gains(pair.outcomes[0])) + Mean(Gains(pair.outcomes[1]))) / 2;
  return pair;
}

// An incumbent of the reference pool, against challengers of each size at each stage of the drift.
absl::Status AddPairs(const Pools& pools, std::vector<ModelPair>& pairs) {
  ASSIGN_OR_RETURN(const Roles roles, Roles::Assign(pools, /*exact=*/false, 1));
  for (const char* learner : {"svm", "trees"}) {
    ASSIGN_OR_RETURN(const ModelPtr incumbent, TrainAt(roles, learner, 0, 2000, 1));
    for (const double drift : {0.0, 0.1, 0.3, 0.6, 1.0}) {
      const Evidence rows =
          FlowDraw(roles, Role::kEvaluation, drift, 0.5, Random(1, "stream")).Take(20'000);
      for (const size_t per_class : {128, 512, 2000}) {
        ASSIGN_OR_RETURN(const ModelPtr challenger,
                         TrainAt(roles, learner, drift, per_class, 2 + pairs.size()));
        pairs.push_back(ComparePair(*incumbent, *challenger, rows));
      }
    }
  }
  return absl::OkStatus();
}

// The contested flows of some traffic.
class Shadow {
 public:
  Shadow(const ModelPair& pair, double prevalence, int flows, Random& random) {
    probe_.set_compared(flows);
    for (int i = 0; i < flows; ++i) {
      const ProbeOutcome& flow = pair.Draw(prevalence, random);
      if (flow.gain() == 0) continue;
      sides_[flow.challenger_right == flow.attack ? 1 : 0].push_back(
          flow.attack ? v1::LABEL_ATTACK : v1::LABEL_BENIGN);
    }
    for (const size_t index : {0, 1}) {
      v1::ContestedSide& side =
          index == 1 ? *probe_.mutable_challenger_only() : *probe_.mutable_incumbent_only();
      side.set_flows(std::ssize(sides_[index]));
      side.set_sampled(side.flows());
    }
  }

  // The decision, and the labels that it asked for.
  std::pair<v1::Decision, size_t> Probe(const ContestRules& rules, Random& random) {
    for (std::vector<v1::Label>& side : sides_) random.Shuffle(side);
    v1::ContestedProbe probe = probe_;
    std::vector<v1::Label> labels;
    std::array<size_t, 2> taken{};
    const uint64_t seed = random.Below(SIZE_MAX);
    for (bool more = true;;) {
      const v1::Decision decision = DecideContested(rules, probe, labels, !more);
      if (decision.ruling() != v1::RULING_UNDECIDED) return {decision, labels.size()};
      more = PickContested(rules, /*patient=*/false, seed, probe);
      while (std::ssize(labels) < probe.picks_size()) {
        const size_t side = probe.picks(static_cast<int>(labels.size())) ? 1 : 0;
        labels.push_back(sides_[side][taken[side]++]);
      }
    }
  }

 private:
  v1::ContestedProbe probe_;
  std::array<std::vector<v1::Label>, 2> sides_;
};

double Regret(const ModelPair& pair, const v1::Decision& decision) {
  return (decision.ruling() == v1::RULING_COMMIT) == (pair.gain > 0) ? 0 : std::abs(pair.gain);
}

// Its probe is balanced, so flows are inspected until each class has its half.
double FlowsInspectedByVbcSg(const ModelPair& pair, double prevalence, Random& random) {
  std::vector<ProbeOutcome> probe;
  do {
    for (int i = 0; i < kBlockLabels; ++i) probe.push_back(pair.Draw(i % 2, random));
  } while (probe.size() < kMostLabels &&
           DecideVbcSg({probe, kLevel, kMostLabels, 0}).ruling() != v1::RULING_COMMIT);
  return static_cast<double>(probe.size()) / 2 / prevalence;
}

void ReportAt(double prevalence, const std::vector<ModelPair>& pairs) {
  const double miss_cost = (1 - prevalence) / prevalence;
  std::vector<double> random_regrets;
  std::vector<double> contested_regrets;
  std::vector<double> contested_labels;
  std::vector<double> inspected;
  Random random(1, "probes");
  for (const ModelPair& pair : pairs) {
    for (int trial = 0; trial < kDecisionsPerPair; ++trial) {
      std::vector<ProbeOutcome> probe(kProbeLabels);
      for (ProbeOutcome& flow : probe) flow = pair.Draw(prevalence, random);
      random_regrets.push_back(Regret(pair, DecidePoint({probe, kLevel, kProbeLabels, 0})));
      contested_regrets.push_back(Regret(
          pair,
          Shadow(pair, prevalence, kShadowFlows, random)
              .Probe({ContestMode::kFixed, miss_cost, kLevel, kProbeLabels, kProbeLabels}, random)
              .first));
    }
    if (pair.gain <= kClearGain) continue;
    Shadow shadow(pair, prevalence, kShadowFlowsToCertify, random);
    for (int trial = 0; trial < kCertificatesPerPair; ++trial) {
      const auto [decision, labels] = shadow.Probe(
          {ContestMode::kCertified, miss_cost, kLevel, kMostLabels, kBlockLabels}, random);
      contested_labels.push_back(
          decision.ruling() == v1::RULING_COMMIT ? static_cast<double>(labels) : kMostLabels);
      inspected.push_back(FlowsInspectedByVbcSg(pair, prevalence, random));
    }
  }
  std::ranges::sort(contested_labels);
  std::ranges::sort(inspected);
  const auto median = [](const std::vector<double>& sorted) {
    return sorted.empty() ? NAN : Quantile(sorted, 0.5);
  };
  fmt::print("{:6.0f}%  {:13.3f}  {:9.3f}  {:26.0f}  {:6.0f}\n", 100 * prevalence,
             100 * Mean(random_regrets), 100 * Mean(contested_regrets), median(contested_labels),
             median(inspected));
}

absl::Status CompareProbes(const std::vector<std::string>& files) {
  if (files.empty() || files.size() % 2 != 0)
    return InvalidArgument("give a reference and a current pool for each scenario");
  std::vector<ModelPair> pairs;
  for (size_t i = 0; i < files.size(); i += 2) {
    ASSIGN_OR_RETURN(const Pools pools, LoadPools(files[i], files[i + 1], {}));
    RETURN_IF_ERROR(AddPairs(pools, pairs));
  }
  fmt::print(
      "{} model pairs; in {} the challenger gains over 2 points.\n\n", pairs.size(),
      std::ranges::count_if(pairs, [](const ModelPair& pair) { return pair.gain > kClearGain; }));
  fmt::print(
      "         BA points lost, 32 labels  Median flows inspected to certify\n"
      "Attacks         random  contested                   contested  vbc-sg\n");
  for (const double prevalence : {0.5, 0.05, 0.01}) ReportAt(prevalence, pairs);
  return absl::OkStatus();
}

}  // namespace
}  // namespace driftgate

int main(int argc, char** argv) {
  const absl::Status status = driftgate::CompareProbes({argv + 1, argv + argc});
  if (!status.ok())
    std::fprintf(stderr, "driftgate_probes: %s\n", driftgate::MessageOf(status).c_str());
  return status.ok() ? EXIT_SUCCESS : EXIT_FAILURE;
}
