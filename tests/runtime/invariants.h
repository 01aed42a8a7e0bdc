// What must hold of a daemon after every step, whatever the order of events.
#pragma once

#include <limits>
#include <set>

#include "tests/runtime/simulated_daemon.h"

namespace driftgate {

// Judges by the store and the sensor. It remembers what it saw, so it must see every step.
class Invariants {
 public:
  explicit Invariants(const SimulatedDaemon& daemon) : daemon_(daemon) {}

  // The first that is broken.
  absl::Status Check() {
    return daemon_.Read([&](const Tables& tables) -> absl::Status {
      state_ = tables.registry.State();
      proposals_ = tables.registry.ListProposals(std::numeric_limits<int64_t>::max(), kAll);
      std::ranges::reverse(proposals_);
      RETURN_IF_ERROR(At("one incumbent", OneIncumbent(tables)));
      RETURN_IF_ERROR(At("every commit has its reason", CommitsHaveReasons(tables)));
      RETURN_IF_ERROR(At("probes are unseen", ProbesAreUnseen(tables)));
      return At("proposals end", ProposalsEnd(tables));
    });
  }

  // A holdout is a probe that never reaches the store.
  static absl::Status CheckHoldout(const TrainingJob& job, const Challenger& challenger) {
    for (const ModelPtr& model : {job.incumbent, challenger.model}) {
      if (model == nullptr) continue;
      RETURN_IF_ERROR(
          At("probes are unseen: a holdout", Unseen(challenger.holdout, TrainedOn(*model))));
    }
    return absl::OkStatus();
  }

  // As of the last check, oldest first.
  const std::vector<v1::Proposal>& proposals() const { return proposals_; }

 private:
  static constexpr int kAll = std::numeric_limits<int>::max();
  using FlowIds = std::set<std::string>;

  static bool IsOpen(const v1::Proposal& proposal) {
    return proposal.state() < v1::PROPOSAL_STATE_COMMITTED;
  }

  static FlowIds TrainedOn(const Model& model) {
    FlowIds ids;
    for (const internal::EvidenceRow& row : model.bundle().training()) ids.insert(row.flow_id());
    return ids;
  }

  static absl::Status Unseen(const Evidence& probe, const FlowIds& trained_on) {
    for (const internal::EvidenceRow& row : probe) {
      if (trained_on.contains(row.flow_id()))
        return FailedPrecondition("flow {} was trained on", row.flow_id());
    }
    return absl::OkStatus();
  }

  absl::Status OneIncumbent(const Tables& tables) const {
    if (state_.SerializeAsString() != daemon_.state().SerializeAsString())
      return FailedPrecondition("the controller's state is not the stored one");
    const Deployment deployed = daemon_.deployed();
    const int64_t version = state_.deployment().incumbent_version();
    if (deployed.incumbent.version != version)
      return FailedPrecondition("model {} is stored, and {} deployed", version,
                                deployed.incumbent.version);
    if (!std::ranges::equal(deployed.shadows, state_.deployment().shadow_versions(), {},
                            &VersionedModel::version))
      return FailedPrecondition("the deployed shadows are not the stored ones");
    if (version == 0) return absl::OkStatus();
    ASSIGN_OR_RETURN(const v1::ModelInfo info, tables.registry.ModelInfo(version));
    if (info.checksum() != deployed.incumbent.model->checksum())
      return FailedPrecondition("the deployed bytes are not the stored ones");

    // The commits that stand form one line, from the first model to the incumbent.
    std::optional<int64_t> served;
    for (const v1::Proposal& proposal : proposals_) {
      if (proposal.state() != v1::PROPOSAL_STATE_COMMITTED) continue;
      if (served && proposal.incumbent_version() != *served)
        return FailedPrecondition("proposal {} did not replace model {}", proposal.id(), *served);
      served = proposal.challenger_version();
    }
    if (served.value_or(version) != version)
      return FailedPrecondition("model {} serves, but the last commit is of {}", version, *served);
    return absl::OkStatus();
  }

  absl::Status CommitsHaveReasons(const Tables& tables) {
    const int64_t version = state_.deployment().incumbent_version();
    bool explained = incumbent_ == 0;
    for (const v1::Proposal& proposal : proposals_) {
      const v1::ProposalState before = std::exchange(states_[proposal.id()], proposal.state());
      if (before == proposal.state()) continue;
      if (!IsOpen(proposal) && proposal.outcome().empty())
        return FailedPrecondition("proposal {} closed without an outcome", proposal.id());
      explained = explained || proposal.state() == v1::PROPOSAL_STATE_ROLLED_BACK;
      if (proposal.state() != v1::PROPOSAL_STATE_COMMITTED) continue;
      explained = true;
      if (!proposal.closed_by().name().empty()) continue;
      const bool is_baseline = proposal.trigger() == v1::TRIGGER_NO_MODEL;
      if (!is_baseline && (proposal.decision().ruling() != v1::RULING_COMMIT ||
                           proposal.decision().reason().empty()))
        return FailedPrecondition("neither a gate nor an operator committed proposal {}",
                                  proposal.id());
      if (proposal.incumbent_version() != 0 && proposal.trigger() != v1::TRIGGER_FEATURES &&
          (state_.frozen() || (daemon_.options.gate.approval && !is_baseline)))
        return FailedPrecondition("proposal {} did not wait for an operator", proposal.id());
    }
    const std::vector<v1::Event> events = tables.events.After(last_event_, kAll);
    if (!events.empty()) last_event_ = events.back().sequence();
    if (std::exchange(incumbent_, version) == version) return absl::OkStatus();
    if (!explained) return FailedPrecondition("no proposal made model {} serve", version);
    if (std::ranges::count(events, v1::EVENT_KIND_DEPLOYMENT, &v1::Event::kind) == 0)
      return FailedPrecondition("no event says why model {} serves", version);
    return absl::OkStatus();
  }

  // Looks at each probe, probations too, for the last time in the step that ends it.
  absl::Status ProbesAreUnseen(const Tables& tables) {
    for (const v1::Proposal& proposal : proposals_) {
      if (proposal.challenger_version() == 0 || finished_.contains(proposal.id())) continue;
      if (!IsOpen(proposal) && proposal.probation().state() != v1::PROBATION_STATE_RUNNING)
        finished_.insert(proposal.id());
      for (int64_t round = proposal.has_probation() ? -1 : 0; round <= proposal.probe().round();
           ++round) {
        const Evidence probe =
            tables.requests.Answers({proposal.id(), v1::PURPOSE_PROBE, round}, kAll);
        if (probe.empty()) continue;
        for (const int64_t version :
             {proposal.incumbent_version(), proposal.challenger_version()}) {
          if (!trained_on_.contains(version))
            trained_on_[version] = TrainedOn(*tables.registry.LoadModel(version).value().model);
          RETURN_IF_ERROR(At(fmt::format("proposal {} and model {}", proposal.id(), version),
                             Unseen(probe, trained_on_[version])));
        }
      }
    }
    return absl::OkStatus();
  }

  // That the deadline is then kept is for the caller to find out, by letting time pass.
  absl::Status ProposalsEnd(const Tables& tables) const {
    const v1::Proposal& open = state_.open_proposal();
    if (std::ranges::count_if(proposals_, IsOpen) != (open.id() == 0 ? 0 : 1) ||
        (open.id() != 0 && proposals_.back().SerializeAsString() != open.SerializeAsString()))
      return FailedPrecondition("the stored open proposals are not the controller's one");
    if (open.id() != 0 &&
        (!open.has_deadline() ||
         FromProto(open.deadline()) > daemon_.now + daemon_.options.label_deadline))
      return FailedPrecondition("proposal {} has no deadline in sight", open.id());
    for (const v1::Proposal& proposal : proposals_) {
      if (proposal.probation().state() == v1::PROBATION_STATE_RUNNING &&
          proposal.id() != state_.on_probation().id())
        return FailedPrecondition("the probation of proposal {} is forgotten", proposal.id());
    }
    for (const OpenRequest& asked : tables.requests.ListOpen(v1::PURPOSE_PROBE, {}, 1)) {
      const int64_t id = asked.request.proposal_id();
      if (id != open.id() && id != state_.on_probation().id())
        return FailedPrecondition("proposal {} is over, and still asks for labels", id);
    }
    return absl::OkStatus();
  }

  const SimulatedDaemon& daemon_;
  internal::ControllerState state_;
  std::vector<v1::Proposal> proposals_;
  int64_t incumbent_ = 0;
  int64_t last_event_ = 0;
  std::map<int64_t, v1::ProposalState> states_;
  std::set<int64_t> finished_;
  std::map<int64_t, FlowIds> trained_on_;
};

}  // namespace driftgate
