#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "lib/adapt/step.h"
#include "lib/adapt/vetoes.h"

namespace driftgate {

// Gathers the evidence that the policy's gate needs to compare two models, and keeps its decision.
// A proposal's probe is a trial before the commit, and probation is one after it. The models keep
// their names in both, so on probation it is the challenger that serves.
class Trial {
 public:
  enum class Kind : uint8_t { kProbe, kProbation };

  // Goes on from wherever the trial of that kind stands in `saved`.
  Trial(Kind kind, const v1::Proposal& saved, Contest models, bool skewed = false);
  void Save(v1::Proposal& proposal) const;

  // Plans a new probe at this error level, if the gate has one. Returns what comes next, in words.
  std::string StartProbe(std::optional<double> alpha, const StepContext& step);

  EvidenceKey key() const { return {proposal_id_, v1::PURPOSE_PROBE, plan_.round()}; }
  const Contest& models() const { return models_; }
  const v1::Decision& decision() const { return decision_; }
  // Whether a uniform probe has had a draw that was not uniform, and so can certify nothing.
  bool skewed() const { return skewed_; }
  // The model that sensors must score beside the serving one, if any.
  const VersionedModel* shadow() const;
  std::optional<Acquire> AwaitedLabels(const StepContext& step) const;
  // Whether it has contested flows to ask about that the label budget does not yet allow.
  bool IsShortOfBudget() const {
    return plan_.has_contested() && labels_.requested() < labels_.needed();
  }
  std::string WaitingFor() const;

  // Returns whether the window resumes a deferred probe.
  bool OnWindow(const internal::Window& window, StepContext& step);
  void OnLookedBack(const LookedBack& event, StepContext& step);
  // Decides, or asks for more. One in a `hurry` does not wait for more contested flows. Returns
  // whether the event brought a new answer.
  bool OnLabels(const EvidenceArrived& event, bool hurry, StepContext& step);
  // Decides if the gate needs only the latest window, and there is one.
  void JudgeLatestWindow(const StepContext& step);
  // At a deadline: counts unanswered requests as unsure, if enough others have answers to go on
  // with. Returns whether it did.
  bool SkipUnanswered();

 private:
  // trial.cc: flows that are drawn uniformly.
  void JudgeUniform(const Evidence& rows, StepContext& step);
  std::shared_ptr<const VectorSet> ExcludedVectors(const GateOptions& options) const;

  // trial_contested.cc: flows that the models disagree on.
  void CountContested(const internal::Window& window, int64_t number, StepContext& step);
  GateEvidence ContestedEvidence(std::span<const v1::Label> labels, const StepContext& step) const;
  bool PickMore(const ContestRules& rules, bool patient, StepContext& step);
  void JudgeContestedProbe(std::span<const v1::Label> labels, bool hurry, StepContext& step);
  void JudgeProbation(std::span<const v1::Label> labels, StepContext& step);

  Kind kind_;
  int64_t proposal_id_;
  Contest models_;
  v1::ProbePlan plan_;
  // False under a gate that takes no labels.
  bool takes_labels_;
  v1::LabelProgress labels_;
  v1::Decision decision_;
  bool skewed_;
};

// Decides on labelled rows that were set aside from training, which takes no trial.
v1::Decision JudgeHoldout(const Contest& models, const Evidence& rows, const StepContext& step);

std::vector<v1::Label> LabelsOf(const Evidence& rows);

}  // namespace driftgate
