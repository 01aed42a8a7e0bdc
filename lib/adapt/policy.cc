#include "lib/adapt/policy.h"

#include <array>

#include "lib/base/text.h"
#include "lib/gate/bernstein.h"
#include "lib/gate/contested.h"
#include "lib/gate/fixed_sample.h"
#include "lib/gate/label_free.h"
#include "lib/gate/no_evidence.h"
#include "lib/gate/point.h"
#include "lib/gate/robbins.h"

namespace driftgate {
namespace {

constexpr auto kPolicies = std::to_array<Policy>({
    {.name = "auto",
     .training = {.chooses_labels = true},
     .gate = kContestedGate,
     .deployment = {.guarded = true}},
    {.name = "contested", .gate = kContestedGate},
    {.name = "never", .trigger = {.automatic = false}, .gate = kOperatorGate},
    {.name = "always", .gate = kAlwaysGate},
    {.name = "point", .gate = kPointGate},
    {.name = "strict", .gate = kStrictGate},
    {.name = "holdout", .gate = kHoldoutGate},
    {.name = "two-stage", .trigger = {.checks_incumbent = true}, .gate = kPointGate},
    {.name = "lcb", .gate = kLcbGate},
    {.name = "mcnemar", .gate = kMcNemarGate},
    {.name = "robbins", .gate = kRobbinsGate},
    {.name = "bernstein", .gate = kBernsteinGate},
    {.name = "vbc-sg", .gate = kVbcSgGate},
    {.name = "disagreement", .gate = kDisagreementGate},
    {.name = "atc", .gate = kAtcGate},
    {.name = "doc", .gate = kDocGate},
    {.name = "ensemble", .gate = kAlwaysGate, .deployment = {.ensemble = true}},
    {.name = "replay", .training = {.old_rows = OldRows::kFirstModel}, .gate = kAlwaysGate},
    {.name = "ddm", .trigger = {.monitor = "ddm"}, .gate = kAlwaysGate},
    {.name = "adwin", .trigger = {.monitor = "adwin"}, .gate = kAlwaysGate},
});

}  // namespace

std::span<const Policy> Policies() { return kPolicies; }

absl::StatusOr<const Policy*> FindPolicy(std::string_view name) {
  return FindByName(kPolicies, name, "policy");
}

}  // namespace driftgate
