#include "lib/gate/contested.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include "lib/base/random.h"
#include "lib/flow/record.h"
#include "lib/gate/side_counts.h"

namespace driftgate {
namespace {

// A challenger whose estimate is this many standard errors below 0 is rejected at once.
constexpr double kHopeless = 3;

// Arrays by side are indexed by a pick: the incumbent's side, then the challenger's.
using BySide = std::array<int64_t, 2>;

BySide FlowsOf(const v1::ContestedProbe& probe) {
  return {probe.incumbent_only().flows(), probe.challenger_only().flows()};
}

// Under the draw of PickContested, its mean has the sign of the challenger's gain. An unsure
// answer pays nothing: taking it for the worst case leaves the test no power.
double Payoff(bool challenger_only, v1::Label label, double miss_cost) {
  if (!IsKnown(label)) return 0;
  if (label == v1::LABEL_ATTACK) return challenger_only ? miss_cost : -1;
  return challenger_only ? -1 : 1 / miss_cost;
}

// The mean wealth of gamblers who each stake a fixed share of theirs on every payoff. If no payoff
// is under -1 and their mean is not above 0, the chance that it ever reaches 1 / alpha is at most
// alpha (Ville's inequality).
class Wealth {
 public:
  Wealth() { purses_.fill(1); }

  void Settle(double payoff) {
    for (size_t i = 0; i < kStakes.size(); ++i)
      purses_[i] = std::min(kRichest, purses_[i] * (1 + kStakes[i] * payoff));
  }
  double e_value() const { return std::reduce(purses_.begin(), purses_.end()) / kStakes.size(); }

 private:
  static constexpr std::array kStakes = {0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9};
  static constexpr double kRichest = 1e100;
  std::array<double, kStakes.size()> purses_;
};

// Sets both e-values, as they stood when one of them reached 1 / alpha if one did.
void Bet(const ContestRules& rules, const v1::ContestedProbe& probe,
         std::span<const v1::Label> labels, v1::Decision& decision) {
  const double largest_payoff = std::max(rules.miss_cost, 1 / rules.miss_cost);
  Wealth gain;
  Wealth loss;
  for (int i = 0; i < std::ssize(labels); ++i) {
    const double payoff = Payoff(probe.picks(i), labels[i], rules.miss_cost);
    gain.Settle(payoff);
    loss.Settle(-payoff / largest_payoff);
    if (std::max(gain.e_value(), loss.e_value()) * rules.alpha >= 1) break;
  }
  decision.set_gain_e_value(gain.e_value());
  decision.set_loss_e_value(loss.e_value());
}

std::array<SideCounts, 2> CountSides(const v1::ContestedProbe& probe,
                                     std::span<const v1::Label> labels) {
  std::array<SideCounts, 2> sides;
  for (const size_t index : {0, 1}) sides[index].flows = static_cast<double>(FlowsOf(probe)[index]);
  for (int i = 0; i < std::ssize(labels); ++i) {
    SideCounts& side = sides[probe.picks(i) ? 1 : 0];
    side.labelled += IsKnown(labels[i]) ? 1 : 0;
    side.attacks += labels[i] == v1::LABEL_ATTACK ? 1 : 0;
  }
  return sides;
}

// Sets the gain, its standard error and the class counts. A side with no label adds only doubt.
void EstimateGain(double miss_cost, const v1::ContestedProbe& probe,
                  std::span<const v1::Label> labels, v1::Decision& decision) {
  const std::array<SideCounts, 2> sides = CountSides(probe, labels);
  double gain = 0;
  double variance = 0;
  for (size_t index = 0; index < sides.size(); ++index) {
    const auto [flows, known, attacks] = sides[index];
    decision.set_attack(decision.attack() + static_cast<int>(attacks));
    decision.set_benign(decision.benign() + static_cast<int>(known - attacks));
    if (known == 0) {
      variance += std::pow(flows * (1 + miss_cost) / 2, 2);
      continue;
    }
    const double worth = (1 + miss_cost) * attacks / known - 1;
    gain += (index == 1 ? flows : -flows) * worth;
    // Half a label of each class keeps a side of one class from looking certain. The last term is
    // the chance in the count of flows itself.
    const double share = (attacks + 0.5) / (known + 1);
    variance +=
        std::pow(flows * (1 + miss_cost), 2) * share * (1 - share) / known + flows * worth * worth;
  }
  decision.set_unsure(static_cast<int>(labels.size()) - decision.attack() - decision.benign());
  const double compared = std::max(1.0, static_cast<double>(probe.compared()));
  decision.set_gain(gain / compared);
  decision.set_gain_standard_error(std::sqrt(variance) / compared);
}

}  // namespace

std::string DescribeSides(const v1::ContestedProbe& probe, std::span<const v1::Label> labels,
                          std::string_view other) {
  const std::array<SideCounts, 2> sides = CountSides(probe, labels);
  const auto describe = [&](size_t index) {
    std::string flows = fmt::format("{}", fmt::group_digits(FlowsOf(probe)[index]));
    if (sides[index].labelled == 0) return flows;
    return fmt::format("{} (attacks in {} of {} answers)", flows, sides[index].attacks,
                       sides[index].labelled);
  };
  const std::string flows = fmt::format("{} flow{}", fmt::group_digits(probe.compared()),
                                        probe.compared() == 1 ? "" : "s");
  if (FlowsOf(probe) == BySide{}) return fmt::format("it agreed with {} on all {}", other, flows);
  return fmt::format("of {}, only the challenger alerted on {} and only {} on {}", flows,
                     describe(1), other, describe(0));
}

bool PickContested(const ContestRules& rules, bool patient, uint64_t seed,
                   v1::ContestedProbe& probe) {
  const BySide flows = FlowsOf(probe);
  const int before = probe.picks_size();
  // On a handful of flows, u and v are themselves mostly chance.
  const bool too_few = flows[0] + flows[1] < rules.block;
  if (patient && too_few) return false;
  const double weight = rules.mode == ContestMode::kFixed ? 1 : rules.miss_cost;
  const double challenger_share = flows[1] / (flows[1] + weight * flows[0]);
  const int quota = rules.mode == ContestMode::kCertified ? 0 : (rules.cap + 3) / 4;

  // A window keeps only a sample of its contested flows, and draws stop being uniform once one of
  // those runs out. A probe that needs a certificate waits for traffic well before that.
  const auto usable = [&](const v1::ContestedSide& side) {
    const bool spares = patient && rules.mode == ContestMode::kCertified;
    return spares && side.sampled() < side.flows() ? side.sampled() / 2 : side.sampled();
  };

  for (int at = before; at < std::min(rules.cap, before + rules.block); ++at) {
    const int64_t of_challenger = std::ranges::count(probe.picks(), true);
    const BySide drawn = {at - of_challenger, of_challenger};
    const BySide left = {std::max<int64_t>(0, usable(probe.incumbent_only()) - drawn[0]),
                         std::max<int64_t>(0, usable(probe.challenger_only()) - drawn[1])};
    if (left[0] + left[1] == 0) break;

    size_t side = Random(seed, "contested side", at).Unit() < challenger_share ? 1 : 0;
    bool by_chance = rules.mode != ContestMode::kFixed && !too_few && !probe.looked_back() &&
                     probe.chance_picks() == at;
    for (const size_t short_side : {0, 1}) {
      if (std::min(quota - drawn[short_side], left[short_side]) < rules.cap - at) continue;
      side = short_side;
      by_chance = false;
    }
    if (left[side] == 0) {
      if (patient) break;
      side = 1 - side;
      by_chance = false;
    }
    probe.add_picks(side == 1);
    if (by_chance) probe.set_chance_picks(at + 1);
  }
  return probe.picks_size() > before;
}

v1::Decision DecideContested(const ContestRules& rules, const v1::ContestedProbe& probe,
                             std::span<const v1::Label> labels, bool is_over) {
  v1::Decision decision;
  EstimateGain(rules.miss_cost, probe, labels, decision);
  const auto by_chance = labels.first(std::min<size_t>(probe.chance_picks(), labels.size()));
  if (rules.mode != ContestMode::kFixed) Bet(rules, probe, by_chance, decision);

  const auto rule = [&](v1::Ruling ruling, const std::string& finding) {
    decision.set_ruling(ruling);
    decision.set_reason(finding + ": " + DescribeSides(probe, labels));
    return decision;
  };
  if (IsConclusive(decision, rules.alpha)) {
    const bool gains = decision.gain_e_value() > decision.loss_e_value();
    const v1::Ruling ruling = gains ? v1::RULING_COMMIT : v1::RULING_REJECT;
    const char* finding = gains ? "better" : "worse";
    const std::array<SideCounts, 2> sides = CountSides(probe, by_chance);
    decision.set_certified(
        !probe.looked_back() &&
        RulesOutNoGain(sides[gains ? 1 : 0], sides[gains ? 0 : 1], rules.miss_cost, rules.alpha));
    if (decision.certified())
      return rule(
          ruling,
          fmt::format("the challenger is {}, certified with a chance of error of at most {:.3g}%",
                      finding, 100 * rules.alpha));
    if (rules.mode != ContestMode::kCertified || !gains)
      return rule(
          ruling,
          fmt::format("the challenger is clearly {} on these flows, though that is not certified",
                      finding));
  }
  // A loss is slow to certify, and giving up early cannot raise the chance of a wrong commit.
  if (rules.mode != ContestMode::kFixed && std::ssize(labels) >= rules.block &&
      decision.gain() < -kHopeless * decision.gain_standard_error())
    return rule(v1::RULING_REJECT, "the challenger is clearly worse");
  if (!is_over) return rule(v1::RULING_UNDECIDED, "the probe goes on");
  if (decision.gain() <= 0) return rule(v1::RULING_REJECT, "the challenger is no better");
  if (rules.mode == ContestMode::kCertified)
    return rule(v1::RULING_REJECT,
                "the challenger seems better, but the answers are too few to certify it");
  return rule(v1::RULING_COMMIT, "the challenger seems better, though that is not certified");
}

bool IsConclusive(const v1::Decision& decision, double alpha) {
  return std::max(decision.gain_e_value(), decision.loss_e_value()) * alpha >= 1;
}

double AddedFalseAlerts(const v1::ContestedProbe& probe, std::span<const v1::Label> labels) {
  // A gain in which a miss costs nothing.
  v1::Decision decision;
  EstimateGain(0, probe, labels, decision);
  return -decision.gain();
}

}  // namespace driftgate
