// The bets of a contested probe take the sizes of its two sides as known. On little traffic the
// sizes are mostly chance: two equal models may well split their first 16 contested flows 12 to 4,
// and labels then prove a gain that later traffic does not have. This test allows for that.
#pragma once

namespace driftgate {

struct SideCounts {
  // The flows that only this model alerted on, how many of them are labelled, and as attacks.
  double flows = 0;
  double labelled = 0;
  double attacks = 0;
};

// Whether the counts rule out, at level `alpha`, every mix of traffic on which `better` gains
// nothing over `worse`. It may be asked after every label and every window.
bool RulesOutNoGain(const SideCounts& better, const SideCounts& worse, double miss_cost,
                    double alpha);

}  // namespace driftgate
