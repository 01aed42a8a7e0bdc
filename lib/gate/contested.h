// The contested probe. A flow on which two models agree says nothing about which is better, so only
// the others are labelled. Shadow scoring gives, with no label, the shares u and v of flows that
// only the challenger and only the incumbent alert on. With a miss costing w false alerts, the
// challenger's gain for each flow is
//   u ((1 + w) p_u - 1) - v ((1 + w) p_v - 1),
// where p_u and p_v, the shares of attacks on the two sides, are all that labels need to tell.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "lib/gate/gate.h"

namespace driftgate {

// Picks the side of each of up to a block of further probe flows, and returns whether it picked
// any. A pick is of the challenger's side with probability u / (u + w v). If that side has no flow
// left, a `patient` probe waits for traffic; any other takes the other side. Such a pick and all
// after it count towards the estimate but not towards a certificate. Nor do the last picks, which
// bring each side up to a quarter of the cap.
bool PickContested(const ContestRules& rules, bool patient, uint64_t seed,
                   v1::ContestedProbe& probe);

// `labels` are those of the first picks, in order. The probe is undecided until they leave no doubt
// or it `is_over`. Then the estimate rules, unless certificates are demanded.
v1::Decision DecideContested(const ContestRules& rules, const v1::ContestedProbe& probe,
                             std::span<const v1::Label> labels, bool is_over);

// Whether the labels leave no doubt about the flows that were compared: an e-value is at 1 / alpha.
// A certificate also takes enough traffic; see side_counts.h.
bool IsConclusive(const v1::Decision& decision, double alpha);

// What is known of each side, for a decision's reason.
std::string DescribeSides(const v1::ContestedProbe& probe, std::span<const v1::Label> labels,
                          std::string_view other = "the serving model");

// The estimated change in the share of flows that are false alerts.
double AddedFalseAlerts(const v1::ContestedProbe& probe, std::span<const v1::Label> labels);

inline constexpr Gate kContestedGate{.needs = {EvidenceKind::kContested, Looks::kEachBlock},
                                     .alpha = 0.05,
                                     .decide = [](const GateEvidence& evidence) {
                                       return DecideContested(evidence.rules, *evidence.contested,
                                                              evidence.labels, evidence.is_over);
                                     }};

}  // namespace driftgate
