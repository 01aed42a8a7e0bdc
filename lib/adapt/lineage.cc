#include "lib/adapt/lineage.h"

#include "lib/base/enum_name.h"

namespace driftgate {
namespace {

// How many rollbacks can follow one another.
constexpr size_t kVersionsKept = 64;

}  // namespace

Lineage::Lineage(const internal::ControllerState& saved, ModelPtr incumbent, ModelPtr replaced)
    : incumbent_{saved.deployment().incumbent_version(), std::move(incumbent)},
      serving_since_(saved.serving_since()),
      kept_versions_(saved.kept_versions().begin(), saved.kept_versions().end()),
      last_version_(saved.last_version()),
      on_probation_(saved.on_probation()) {
  if (saved.has_schema()) window_schema_ = saved.schema();
  if (!saved.has_on_probation()) return;
  probation_.emplace(Trial::Kind::kProbation, on_probation_,
                     Contest{{on_probation_.incumbent_version(), std::move(replaced)}, incumbent_});
}

void Lineage::Save(internal::ControllerState& state) const {
  state.set_last_version(last_version_);
  state.mutable_kept_versions()->Assign(kept_versions_.begin(), kept_versions_.end());
  if (incumbent_) *state.mutable_serving_since() = serving_since_;
  if (window_schema_) *state.mutable_schema() = *window_schema_;
  if (probation_) probation_->Save(*state.mutable_on_probation() = on_probation_);
}

const v1::FeatureSchema* Lineage::schema() const {
  if (incumbent_) return &incumbent_.model->schema();
  return window_schema_ ? &*window_schema_ : nullptr;
}

VersionedModel Lineage::Register(ModelPtr model, int64_t proposal_id, StepContext& step) {
  VersionedModel registered{++last_version_, std::move(model)};
  step.Emit(SaveModel{registered, proposal_id});
  return registered;
}

void Lineage::Serve(VersionedModel model, const std::string& why, StepContext& step) {
  incumbent_ = std::move(model);
  serving_since_ = step.traffic.totals();
  window_schema_.reset();
  step.Log(v1::EVENT_KIND_DEPLOYMENT,
           fmt::format("model {} is serving: {}", incumbent_.version, why));
}

void Lineage::ServeFirst(ModelPtr model, StepContext& step) {
  Serve(Register(std::move(model), 0, step), "it is the first model", step);
}

void Lineage::Commit(const v1::Proposal& committed, VersionedModel challenger, StepContext& step) {
  EndProbation(
      v1::PROBATION_STATE_KEPT,
      fmt::format("its probation is cut short, as model {} takes its place", challenger.version),
      step);
  if (incumbent_) {
    if (kept_versions_.size() == kVersionsKept) kept_versions_.erase(kept_versions_.begin());
    kept_versions_.push_back(incumbent_.version);
  }
  // A novelty baseline passed no gate, and a model of other features cannot be scored in the
  // shadow.
  if (incumbent_ && step.policy.deployment.guarded && committed.trigger() != v1::TRIGGER_NO_MODEL &&
      committed.trigger() != v1::TRIGGER_FEATURES) {
    on_probation_ = committed;
    on_probation_.mutable_probation()->set_state(v1::PROBATION_STATE_RUNNING);
    *on_probation_.mutable_probation()->mutable_deadline() = step.LabelDeadline();
    probation_.emplace(Trial::Kind::kProbation, on_probation_, Contest{incumbent_, challenger});
  }
  Serve(std::move(challenger), fmt::format("proposal {} is committed", committed.id()), step);
}

void Lineage::RollBack(VersionedModel model, const std::string& why, StepContext& step) {
  Require(model.version == rollback_version(), "a rollback brings the last kept model");
  EndProbation(v1::PROBATION_STATE_ROLLED_BACK, why, step);
  step.Emit(MarkRolledBack{incumbent_.version});
  kept_versions_.pop_back();
  Serve(std::move(model), why, step);
}

void Lineage::OnStarted(StepContext& step) {
  if (step.policy.deployment.guarded) return;
  EndProbation(v1::PROBATION_STATE_KEPT, fmt::format("the policy changed to {}", step.policy.name),
               step);
}

void Lineage::OnWindow(const internal::Window& window, StepContext& step) {
  Require(incumbent_ || window.has_schema(), "a model or the window names the features");
  if (!incumbent_) window_schema_ = window.schema();
  if (probation_) probation_->OnWindow(window, step);
}

void Lineage::OnTick(StepContext& step) {
  if (!probation_ || step.now < FromProto(on_probation_.probation().deadline())) return;
  const bool rollback_waits = step.frozen && probation_->decision().ruling() == v1::RULING_REJECT;
  if (probation_->SkipUnanswered() || rollback_waits) {
    *on_probation_.mutable_probation()->mutable_deadline() = step.LabelDeadline();
  } else {
    EndProbation(v1::PROBATION_STATE_KEPT, "its deadline passed with no clear loss", step);
  }
}

void Lineage::OnClockJumped(ClockJumped jump) {
  if (probation_) jump.Move(*on_probation_.mutable_probation()->mutable_deadline());
}

std::optional<std::string> Lineage::OnProbationLabels(const EvidenceArrived& event,
                                                      StepContext& step) {
  if (probation_->OnLabels(event, /*hurry=*/false, step))
    *on_probation_.mutable_probation()->mutable_deadline() = step.LabelDeadline();
  const v1::Decision decision = probation_->decision();
  if (decision.ruling() == v1::RULING_COMMIT)
    EndProbation(v1::PROBATION_STATE_KEPT, decision.reason(), step);
  if (decision.ruling() != v1::RULING_REJECT || step.frozen) return std::nullopt;
  return fmt::format("model {} failed its probation: {}", incumbent_.version, decision.reason());
}

void Lineage::EndProbation(v1::ProbationState state, const std::string& outcome,
                           StepContext& step) {
  if (!probation_) return;
  v1::Proposal ended = std::exchange(on_probation_, {});
  probation_->Save(ended);
  probation_.reset();
  ended.mutable_probation()->set_state(state);
  ended.mutable_probation()->set_outcome(outcome);
  ended.mutable_probation()->clear_deadline();
  std::string message = fmt::format("model {} is {}", ended.challenger_version(), EnumWords(state));
  // After a rollback, the next event gives the reason.
  if (state == v1::PROBATION_STATE_KEPT) message += ": " + outcome;
  step.Log(v1::EVENT_KIND_PROBATION, message).set_proposal_id(ended.id());
  step.Emit(Withdraw{ended.id()});
  step.Emit(SaveProposal{std::move(ended)});
}

}  // namespace driftgate
