#include "lib/registry/registry.h"

#include <set>

#include "lib/store/sql.h"

namespace driftgate {
namespace {

absl::Status NoSuchModel(int64_t version) {
  return NotFound("there is no model {}; `driftgate models` lists those that are retained",
                  version);
}

}  // namespace

internal::ControllerState Registry::State() const {
  return Query(db_, "SELECT message FROM checkpoints WHERE name = 'controller'")
      .One<internal::ControllerState>()
      .value_or(internal::ControllerState());
}

void Registry::PutState(const internal::ControllerState& state) {
  Query(db_, "REPLACE INTO checkpoints VALUES ('controller', ?)", state).exec();
}

Duration Registry::TakeClockJump() {
  const Duration jump(Query(db_, "SELECT controller_offset - wall_offset FROM clock").OneInteger());
  if (jump != Duration()) Query(db_, "UPDATE clock SET controller_offset = wall_offset").exec();
  return jump;
}

std::optional<internal::Baseline> Registry::Baseline() const {
  return Query(db_, "SELECT message FROM checkpoints WHERE name = 'baseline'")
      .One<internal::Baseline>();
}

void Registry::PutBaseline(const internal::Baseline* baseline) {
  Query(db_, "DELETE FROM checkpoints WHERE name = 'baseline'").exec();
  if (baseline != nullptr)
    Query(db_, "INSERT INTO checkpoints VALUES ('baseline', ?)", *baseline).exec();
}

void Registry::AddModel(const VersionedModel& model, int64_t proposal_id, Time now) {
  v1::ModelInfo info;
  info.set_version(model.version);
  info.set_checksum(model.model->checksum());
  *info.mutable_create_time() = ToProto(now);
  info.set_proposal_id(proposal_id);
  *info.mutable_manifest() = model.model->bundle().manifest();
  info.set_size_bytes(std::ssize(model.model->bytes()));
  Query(db_, "INSERT INTO models VALUES (?, ?, ?)", model.version, info, Blob{model.model->bytes()})
      .exec();
}

absl::StatusOr<VersionedModel> Registry::LoadModel(int64_t version) const {
  Query query(db_, "SELECT bundle FROM models WHERE version = ?", version);
  if (!query.executeStep()) return NoSuchModel(version);
  ASSIGN_OR_RETURN(ModelPtr model,
                   At(fmt::format("stored model {}", version), Model::FromBytes(query.Text(0))));
  return VersionedModel{version, std::move(model)};
}

absl::StatusOr<v1::ModelInfo> Registry::ModelInfo(int64_t version) const {
  auto info = Query(db_, "SELECT info FROM models WHERE version = ?", version).One<v1::ModelInfo>();
  if (!info) return NoSuchModel(version);
  return *std::move(info);
}

std::vector<v1::ModelInfo> Registry::ListModels(int64_t before, int limit) const {
  return Query(db_, "SELECT info FROM models WHERE version < ? ORDER BY version DESC LIMIT ?",
               before, limit)
      .All<v1::ModelInfo>();
}

void Registry::PutProposal(const v1::Proposal& proposal) {
  Query(db_, "REPLACE INTO proposals VALUES (?, ?, ?)", proposal.id(),
        proposal.challenger_version(), proposal)
      .exec();
}

absl::StatusOr<v1::Proposal> Registry::Proposal(int64_t id) const {
  auto proposal = Query(db_, "SELECT proposal FROM proposals WHERE id = ?", id).One<v1::Proposal>();
  if (!proposal) return NotFound("there is no proposal {}; `driftgate proposals` lists them", id);
  return *std::move(proposal);
}

std::optional<v1::Proposal> Registry::CommitOf(int64_t version) const {
  Query query(db_, "SELECT proposal FROM proposals WHERE challenger_version = ? ORDER BY id DESC",
              version);
  while (auto proposal = query.One<v1::Proposal>()) {
    if (proposal->state() == v1::PROPOSAL_STATE_COMMITTED) return proposal;
  }
  return std::nullopt;
}

std::vector<v1::Proposal> Registry::ListProposals(int64_t before, int limit) const {
  return Query(db_, "SELECT proposal FROM proposals WHERE id < ? ORDER BY id DESC LIMIT ?", before,
               limit)
      .All<v1::Proposal>();
}

std::vector<int64_t> Registry::PruneModels(int64_t count, const internal::ControllerState& state) {
  std::set<int64_t> reachable(state.kept_versions().begin(), state.kept_versions().end());
  reachable.insert({state.deployment().incumbent_version(),
                    state.open_proposal().challenger_version(),
                    state.on_probation().incumbent_version()});
  std::vector<int64_t> old =
      Query(db_, "SELECT version FROM models WHERE version <= ?", state.last_version() - count)
          .AllIntegers();
  std::erase_if(old, [&](int64_t version) { return reachable.contains(version); });
  for (const int64_t version : old)
    Query(db_, "DELETE FROM models WHERE version = ?", version).exec();
  return old;
}

void Registry::PruneProposals(int64_t count) { KeepNewest(db_, "proposals", "id", count); }

}  // namespace driftgate
