// Three coins make the counts: which side a contested flow falls on, and whether a flow of each
// side is an attack. Each coin gives an e-value against a bias, and their product is an e-value
// against the three biases together. The test takes the least product over all biases that mean no
// gain (universal inference: Wasserman, Ramdas and Balakrishnan 2020).
#include "lib/gate/side_counts.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include <boost/math/special_functions/gamma.hpp>

namespace driftgate {
namespace {

class Coin {
 public:
  Coin(double heads, double tosses)
      : heads_(heads),
        tosses_(tosses),
        log_mixture_(boost::math::lgamma(heads + 0.5) + boost::math::lgamma(tosses - heads + 0.5) -
                     boost::math::lgamma(tosses + 1) - std::log(std::numbers::pi)) {}

  double likeliest() const { return tosses_ == 0 ? 0.5 : heads_ / tosses_; }

  // The likelihood ratio of Jeffreys's mixture to `bias`, averaged with 1 so that a coin which
  // agrees with `bias` costs at most half of the evidence.
  double EValue(double bias) const {
    bias = std::clamp(bias, 1e-12, 1 - 1e-12);
    const double log_likelihood = heads_ * std::log(bias) + (tosses_ - heads_) * std::log1p(-bias);
    return (1 + std::exp(log_mixture_ - log_likelihood)) / 2;
  }

  // Ten standard errors each way in fifths of one, on the scale where they are equally wide.
  std::vector<double> PlausibleBiases() const {
    std::vector<double> biases;
    for (int step = -50; step <= 50; ++step) {
      const double angle = std::asin(std::sqrt(likeliest())) + step / (10 * std::sqrt(tosses_ + 1));
      biases.push_back(std::pow(std::sin(std::clamp(angle, 1e-6, std::numbers::pi / 2)), 2));
    }
    return biases;
  }

 private:
  double heads_;
  double tosses_;
  double log_mixture_;
};

}  // namespace

bool RulesOutNoGain(const SideCounts& better, const SideCounts& worse, double miss_cost,
                    double alpha) {
  const Coin side(better.flows, better.flows + worse.flows);
  const Coin better_attack(better.attacks, better.labelled);
  const Coin worse_attack(worse.attacks, worse.labelled);
  const std::vector<double> worse_shares = worse_attack.PlausibleBiases();
  for (const double share : side.PlausibleBiases()) {
    const double side_e_value = side.EValue(share);
    for (const double worse_attacks : worse_shares) {
      // The share of attacks at which the better side is worth just as much as the worse.
      const double worse_worth = (1 - share) * ((1 + miss_cost) * worse_attacks - 1);
      const double break_even = (1 + worse_worth / share) / (1 + miss_cost);
      if (break_even < 0) continue;
      const double e_value = side_e_value * worse_attack.EValue(worse_attacks) *
                             better_attack.EValue(std::min(break_even, better_attack.likeliest()));
      if (e_value * alpha < 1) return false;
    }
  }
  return true;
}

}  // namespace driftgate
