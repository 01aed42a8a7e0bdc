#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "driftgate/internal/state.pb.h"
#include "driftgate/v1/status.pb.h"
#include "lib/model/deployment.h"

namespace SQLite {
class Database;
}

namespace driftgate {

// The controller's checkpoint, and every model and proposal. Lists give up to `limit` entries
// numbered under `before`, newest first.
class Registry {
 public:
  explicit Registry(SQLite::Database& db) : db_(db) {}

  // Empty in a new store.
  internal::ControllerState State() const;
  void PutState(const internal::ControllerState& state);
  // How far the wall clock has jumped since the last call that was committed.
  Duration TakeClockJump();
  std::optional<internal::Baseline> Baseline() const;
  // Null removes it.
  void PutBaseline(const internal::Baseline* baseline);

  void AddModel(const VersionedModel& model, int64_t proposal_id, Time now);
  // Verifies the bundle.
  absl::StatusOr<VersionedModel> LoadModel(int64_t version) const;
  absl::StatusOr<v1::ModelInfo> ModelInfo(int64_t version) const;
  std::vector<v1::ModelInfo> ListModels(int64_t before, int limit) const;
  // Removes all but the latest `count` models and those that the controller in `state` can still
  // reach. Returns the versions removed.
  std::vector<int64_t> PruneModels(int64_t count, const internal::ControllerState& state);

  void PutProposal(const v1::Proposal& proposal);
  absl::StatusOr<v1::Proposal> Proposal(int64_t id) const;
  // The latest that committed this model and is not rolled back.
  std::optional<v1::Proposal> CommitOf(int64_t version) const;
  std::vector<v1::Proposal> ListProposals(int64_t before, int limit) const;
  // Keeps the latest `count`.
  void PruneProposals(int64_t count);

 private:
  SQLite::Database& db_;
};

}  // namespace driftgate
