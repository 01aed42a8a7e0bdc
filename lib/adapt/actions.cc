#include "lib/adapt/actions.h"

#include "lib/base/enum_name.h"
#include "lib/base/text.h"

namespace driftgate {
namespace {

absl::Status RequireModel(const Lineage& lineage) {
  if (lineage.incumbent()) return absl::OkStatus();
  return FailedPrecondition(
      "there is no model yet; send flows to learn one from, or give one with `driftgate models "
      "import FILE`");
}

absl::Status RequireNoProposal(const ProposalTracker& proposal) {
  if (!proposal.is_open()) return absl::OkStatus();
  return FailedPrecondition("proposal {} is open ({}); let it finish, or `driftgate reject` it",
                            proposal.id(), EnumWords(proposal.state()));
}

absl::Status RequireServable(const VersionedModel& model, const Lineage& lineage) {
  const v1::FeatureSchema& own = model.model->schema();
  const v1::FeatureSchema* served = lineage.schema();
  if (served == nullptr || RequireSameFeatures(own, *served).ok()) return absl::OkStatus();
  return FailedPrecondition(
      "model {} takes {}, and the daemon now has other features, {}; to go back to them, stop it "
      "and run `driftgate features change {}`",
      model.version, DescribeSchema(own), DescribeSchema(*served), Printable(own.feature_set()));
}

// Logs the action, and rejects the open proposal in the operator's name if there is one.
std::string Overrule(const v1::Actor& actor, const std::string& did, ProposalTracker& proposal,
                     StepContext& step) {
  std::string why = LogAction(actor, did, step);
  proposal.Close(v1::PROPOSAL_STATE_REJECTED, why, step, &actor);
  return why;
}

}  // namespace

std::string DescribeAction(const v1::Actor& actor, const std::string& did) {
  return fmt::format("{} {}{}", actor.name().empty() ? "an operator" : Printable(actor.name()), did,
                     actor.reason().empty() ? "" : " (" + Printable(actor.reason()) + ")");
}

std::string LogAction(const v1::Actor& actor, const std::string& did, StepContext& step) {
  std::string sentence = DescribeAction(actor, did);
  *step.Log(v1::EVENT_KIND_OPERATOR_ACTION, sentence).mutable_actor() = actor;
  return sentence;
}

absl::Status Apply(const Retrain& action, ProposalTracker& proposal, Lineage& lineage,
                   StepContext& step) {
  RETURN_IF_ERROR(RequireModel(lineage));
  RETURN_IF_ERROR(RequireNoProposal(proposal));
  LogAction(action.actor, "asked for retraining", step);
  proposal.Open({.trigger = v1::TRIGGER_OPERATOR,
                 .first_window = step.traffic.FirstRecentWindow(),
                 .why = "an operator asked for it",
                 .actor = action.actor},
                lineage, step);
  step.requests_evidence = step.reviews_labels = true;
  return absl::OkStatus();
}

absl::Status Apply(const Import& action, ProposalTracker& proposal, Lineage& lineage,
                   StepContext& step) {
  if (lineage.schema() != nullptr)
    RETURN_IF_ERROR(RequireSameFeatures(action.model->schema(), *lineage.schema()));
  const ModelPtr incumbent = lineage.incumbent().model;
  if (!incumbent) {
    Overrule(action.actor, "imported the first model", proposal, step);
    lineage.ServeFirst(action.model, step);
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(RequireNoProposal(proposal));
  if (action.model->checksum() == incumbent->checksum())
    return absl::AlreadyExistsError("that model is the incumbent");
  LogAction(action.actor, "imported a challenger", step);
  proposal.OpenWith({.trigger = v1::TRIGGER_IMPORT,
                     .first_window = step.traffic.FirstRecentWindow(),
                     .actor = action.actor},
                    {.model = action.model, .past_attacks = PastAttacks(incumbent->bundle(), {})},
                    lineage, step);
  return absl::OkStatus();
}

absl::Status Apply(const Promote& action, ProposalTracker& proposal, Lineage& lineage,
                   StepContext& step) {
  const VersionedModel model = action.model ? action.model : proposal.challenger();
  if (!model) {
    return FailedPrecondition(
        "there is no challenger to promote; name a version from `driftgate models`");
  }
  if (model.version == lineage.incumbent().version)
    return FailedPrecondition("model {} is already serving", model.version);
  RETURN_IF_ERROR(RequireServable(model, lineage));
  const std::string did = fmt::format("promoted model {}", model.version);
  if (model.version == proposal.challenger().version) {
    proposal.Commit(LogAction(action.actor, did, step), &action.actor, lineage, step);
    return absl::OkStatus();
  }
  proposal.OpenAndCommit({.trigger = v1::TRIGGER_OPERATOR,
                          .first_window = step.traffic.FirstRecentWindow(),
                          .why = Overrule(action.actor, did, proposal, step),
                          .actor = action.actor},
                         model, std::nullopt, lineage, step);
  return absl::OkStatus();
}

absl::Status Apply(const Reject& action, ProposalTracker& proposal, Lineage&, StepContext& step) {
  if (!proposal.is_open()) return FailedPrecondition("no proposal is open");
  if (action.proposal_id != 0 && action.proposal_id != proposal.id())
    return FailedPrecondition("the open proposal is {}, not {}", proposal.id(), action.proposal_id);
  Overrule(action.actor, fmt::format("rejected proposal {}", proposal.id()), proposal, step);
  return absl::OkStatus();
}

absl::Status Apply(const Rollback& action, ProposalTracker& proposal, Lineage& lineage,
                   StepContext& step) {
  if (lineage.rollback_version() == 0)
    return FailedPrecondition("there is no earlier model to return to");
  RETURN_IF_ERROR(RequireServable(action.model, lineage));
  const std::string did = fmt::format("rolled back model {}", lineage.incumbent().version);
  lineage.RollBack(action.model, Overrule(action.actor, did, proposal, step), step);
  return absl::OkStatus();
}

absl::Status Apply(const ChangeFeatures& action, ProposalTracker& proposal, Lineage& lineage,
                   StepContext& step) {
  RETURN_IF_ERROR(RequireModel(lineage));
  const bool forced = action.decision.ruling() != v1::RULING_COMMIT;
  const std::string why = Overrule(
      action.actor,
      fmt::format("{} the features from {} to {}",
                  forced ? "overruled the gate and changed" : "changed",
                  DescribeSchema(*lineage.schema()), DescribeSchema(action.model->schema())),
      proposal, step);
  step.Emit(Withdraw{0});
  proposal.OpenAndCommit({.trigger = v1::TRIGGER_FEATURES,
                          .first_window = step.traffic.windows() + 1,
                          .why = why,
                          .actor = action.actor},
                         {.model = action.model}, action.decision, lineage, step);
  return absl::OkStatus();
}

}  // namespace driftgate
