#include "lib/study/roles.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "lib/adapt/collector.h"

namespace driftgate {
namespace {

constexpr std::array<double, kRoles> kRoleShares = {0.5, 0.3, 0.2};

// Adds a share to what is owed, and pays out a whole one if it can.
bool PayOut(double& owed, double share) {
  owed += share;
  if (owed < 1) return false;
  owed -= 1;
  return true;
}

}  // namespace

absl::StatusOr<Roles> Roles::Assign(const Pools& pools, bool exact, uint64_t seed) {
  Roles roles(pools);
  Random random(seed, "roles");
  exact ? roles.AssignVectors(random) : roles.AssignRows(random);
  for (const auto& role : roles.rows_) {
    for (size_t pool = 0; pool < Pools::kCount; ++pool) {
      if (!role[pool].empty()) continue;
      return InvalidArgument("{} are too few{} to fill three roles; add flows{}", Pools::Name(pool),
                             exact ? ", or too much alike," : "",
                             exact ? " or use --roles row" : "");
    }
  }
  return roles;
}

void Roles::AssignRows(Random& random) {
  for (size_t pool = 0; pool < Pools::kCount; ++pool) {
    const size_t size = pools_->flows[pool].size();
    const std::vector<size_t> order = random.Choose(size, size);
    for (size_t i = 0; i < size; ++i) {
      const double place = (static_cast<double>(i) + 0.5) / static_cast<double>(size);
      const size_t role = place < kRoleShares[0]                    ? 0
                          : place < kRoleShares[0] + kRoleShares[1] ? 1
                                                                    : 2;
      rows_[role][pool].push_back(order[i]);
    }
  }
}

// Groups go from the largest, each to the role that is least full in the pools that it touches.
void Roles::AssignVectors(Random& random) {
  using Shares = std::array<double, Pools::kCount>;
  std::vector<Shares> groups(pools_->distinct_vectors);
  for (size_t pool = 0; pool < Pools::kCount; ++pool) {
    const std::vector<uint32_t>& ids = pools_->vector_ids[pool];
    for (const uint32_t id : ids) groups[id][pool] += 1 / static_cast<double>(ids.size());
  }
  std::vector<size_t> order = random.Choose(groups.size(), groups.size());
  std::ranges::stable_sort(order, std::greater(),
                           [&](size_t id) { return std::ranges::max(groups[id]); });

  std::array<Shares, kRoles> filled{};
  std::vector<uint8_t> role_of(groups.size());
  for (const size_t id : order) {
    std::array<double, kRoles> fullness{};
    for (size_t role = 0; role < kRoles; ++role) {
      for (size_t pool = 0; pool < Pools::kCount; ++pool) {
        fullness[role] +=
            groups[id][pool] * (filled[role][pool] + groups[id][pool] / 2) / kRoleShares[role];
      }
    }
    role_of[id] = std::ranges::min_element(fullness) - fullness.begin();
    for (size_t pool = 0; pool < Pools::kCount; ++pool)
      filled[role_of[id]][pool] += groups[id][pool];
  }
  for (size_t pool = 0; pool < Pools::kCount; ++pool) {
    const std::vector<uint32_t>& ids = pools_->vector_ids[pool];
    for (size_t row = 0; row < ids.size(); ++row) rows_[role_of[ids[row]]][pool].push_back(row);
  }
}

OverlapAudit Roles::Audit() const {
  OverlapAudit audit;
  std::vector<uint8_t> roles_of(pools_->distinct_vectors);
  for (size_t role = 0; role < kRoles; ++role) {
    for (size_t pool = 0; pool < Pools::kCount; ++pool) {
      for (const uint32_t row : rows_[role][pool])
        roles_of[pools_->vector_ids[pool][row]] |= 1U << role;
      const double share = static_cast<double>(rows_[role][pool].size()) /
                           static_cast<double>(pools_->flows[pool].size());
      audit.largest_share_error =
          std::max(audit.largest_share_error, std::abs(share - kRoleShares[role]));
    }
  }
  audit.vectors_in_two_roles =
      std::ranges::count_if(roles_of, [](uint8_t set) { return std::popcount(set) > 1; });
  double evaluated = 0;
  for (size_t pool = 0; pool < Pools::kCount; ++pool) {
    for (const uint32_t row : rows(Role::kEvaluation, pool)) {
      ++evaluated;
      audit.evaluation_in_training +=
          roles_of[pools_->vector_ids[pool][row]] >> static_cast<int>(Role::kTraining) & 1;
    }
  }
  audit.evaluation_in_training /= evaluated;
  return audit;
}

FlowDraw::FlowDraw(const Roles& roles, Role role, double current_share, double attack_share,
                   Random random)
    : roles_(&roles),
      role_(role),
      current_share_(current_share),
      attack_share_(attack_share),
      random_(random),
      attacks_owed_(random_.Unit()),
      current_owed_{random_.Unit(), random_.Unit()} {}

FlowDraw::Pick FlowDraw::Next() {
  const bool attack = PayOut(attacks_owed_, attack_share_);
  const size_t pool = Pools::Index(PayOut(current_owed_[attack ? 1 : 0], current_share_), attack);
  const std::vector<uint32_t>& rows = roles_->rows(role_, pool);
  return {roles_->pools().flows[pool], rows[random_.Below(rows.size())],
          attack ? v1::LABEL_ATTACK : v1::LABEL_BENIGN};
}

void FlowDraw::Fill(FlowBatch& batch, size_t count) {
  batch.Reset(roles_->pools().schema);
  for (size_t row = 0; row < count; ++row) {
    const Pick pick = Next();
    batch.Copy(row, pick.flows, pick.row);
    batch.record(row).label = pick.label;
  }
}

Evidence FlowDraw::Take(size_t count) {
  Evidence rows;
  rows.reserve(count);
  while (rows.size() < count) {
    const Pick pick = Next();
    rows.emplace_back(ToEvidence(pick.flows, pick.row)).set_label(pick.label);
  }
  return rows;
}

}  // namespace driftgate
