#include "lib/adapt/trial.h"

#include <algorithm>

#include "lib/base/text.h"

namespace driftgate {
namespace {

// The rounds of a proposal's own probe count up from 0.
constexpr int64_t kProbationRound = -1;

int PlannedProbeSize(const StepContext& step) {
  const int size = step.options.gate.probe_size;
  return step.policy.trigger.checks_incumbent ? (size + 1) / 2 : size;
}

// Unsure answers say nothing about either model, and are left out.
std::vector<ProbeOutcome> OutcomesOf(const Contest& models, const Evidence& rows) {
  const Model& incumbent = *models.incumbent.model;
  const Model& challenger = *models.challenger.model;
  const std::vector<double> before = ScoreEvidence(incumbent, rows);
  const std::vector<double> after = ScoreEvidence(challenger, rows);
  std::vector<ProbeOutcome> outcomes;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (!IsKnown(rows[i].label())) continue;
    const bool attack = IsAttack(rows[i]);
    outcomes.push_back({.attack = attack,
                        .incumbent_right = incumbent.Alerts(before[i]) == attack,
                        .challenger_right = challenger.Alerts(after[i]) == attack});
  }
  return outcomes;
}

v1::Decision DecideOnOutcomes(const Gate& gate, const GateEvidence& evidence) {
  if (evidence.outcomes.empty())
    return MakeDecision(v1::RULING_REJECT, "no probe flow was labelled benign or attack");
  v1::Decision decision = gate.decide(evidence);
  Tally(evidence.outcomes, decision);
  return decision;
}

ModelView ViewOf(const Model& model, const FeatureRows& window, const EvidenceNeeds& needs) {
  ModelView view;
  std::vector<double> scores;
  model.Score(window, scores);
  for (const double score : scores) view.window_alerts.push_back(model.Alerts(score));
  if (!needs.probabilities) return view;
  view.window_probabilities = model.Probabilities(window);
  view.validation_probabilities = model.Probabilities(FeaturesOf(model.held_out()));
  for (const internal::EvidenceRow& row : model.held_out())
    view.validation_attacks.push_back(IsAttack(row));
  return view;
}

}  // namespace

Trial::Trial(Kind kind, const v1::Proposal& saved, Contest models, bool skewed)
    : kind_(kind),
      proposal_id_(saved.id()),
      models_(std::move(models)),
      takes_labels_(kind == Kind::kProbation || saved.has_probe_labels()),
      skewed_(skewed) {
  if (kind == Kind::kProbe) {
    plan_ = saved.probe();
    labels_ = saved.probe_labels();
    decision_ = saved.decision();
    return;
  }
  plan_.set_round(kProbationRound);
  plan_.set_as_of_window(saved.close_window());
  *plan_.mutable_contested() = saved.probation().contested();
  labels_ = saved.probation().labels();
  decision_ = saved.probation().decision();
}

void Trial::Save(v1::Proposal& proposal) const {
  if (kind_ == Kind::kProbe) {
    *proposal.mutable_probe() = plan_;
    if (takes_labels_) *proposal.mutable_probe_labels() = labels_;
    *proposal.mutable_decision() = decision_;
    return;
  }
  v1::Probation& probation = *proposal.mutable_probation();
  if (plan_.contested().ByteSizeLong() > 0) *probation.mutable_contested() = plan_.contested();
  if (decision_.ruling() == v1::RULING_UNSPECIFIED) return;
  *probation.mutable_labels() = labels_;
  *probation.mutable_decision() = decision_;
}

std::string Trial::StartProbe(std::optional<double> alpha, const StepContext& step) {
  const EvidenceNeeds& needs = step.policy.gate.needs;
  if (alpha) plan_.set_alpha(*alpha);
  plan_.set_as_of_window(step.traffic.windows());
  if (needs.kind == EvidenceKind::kWindow) return "it will be judged on the latest window";
  takes_labels_ = true;
  if (needs.kind == EvidenceKind::kContested) {
    plan_.mutable_contested();
    return "it is scored in the shadow, to find the flows on which the two differ";
  }
  const int planned = PlannedProbeSize(step);
  labels_.set_needed(needs.looks == Looks::kOnce ? planned
                                                 : std::min(step.options.gate.block, planned));
  return "asking for " + Counted(labels_.needed(), "probe label");
}

const VersionedModel* Trial::shadow() const {
  if (!plan_.has_contested()) return nullptr;
  return kind_ == Kind::kProbe ? &models_.challenger : &models_.incumbent;
}

std::shared_ptr<const VectorSet> Trial::ExcludedVectors(const GateOptions& options) const {
  if (!options.exclude_trained) return nullptr;
  VectorSet vectors = TrainingVectors(models_.incumbent.model->bundle());
  vectors.merge(TrainingVectors(models_.challenger.model->bundle()));
  return std::make_shared<const VectorSet>(std::move(vectors));
}

std::optional<Acquire> Trial::AwaitedLabels(const StepContext& step) const {
  if (!takes_labels_ || plan_.deferred()) return std::nullopt;
  Acquire request{.key = key(),
                  .count = labels_.needed(),
                  .first_window = plan_.first_window(),
                  .as_of_window = plan_.as_of_window(),
                  .lapsed = labels_.lapsed(),
                  .can_wait = kind_ == Kind::kProbation};
  if (plan_.has_contested()) {
    request.picks.emplace(plan_.contested().picks().begin(), plan_.contested().picks().end());
  } else if (labels_.requested() < request.count) {
    request.excluded = ExcludedVectors(step.options.gate);
  }
  return request;
}

std::string Trial::WaitingFor() const {
  if (plan_.has_contested() && labels_.answered() >= labels_.needed()) {
    return fmt::format("flows on which the two models differ; {} compared so far",
                       Counted(plan_.contested().compared(), "flow"));
  }
  if (plan_.deferred() || !takes_labels_) return "the next window, to go on with the probe";
  return MissingLabels(labels_, "probe");
}

bool Trial::OnWindow(const internal::Window& window, StepContext& step) {
  const int64_t number = step.traffic.windows();
  if (plan_.has_contested()) CountContested(window, number, step);
  if (!plan_.deferred()) return false;
  const GateOptions& options = step.options.gate;
  plan_.set_deferred(false);
  plan_.set_deferrals(plan_.deferrals() + 1);
  if (options.deferral != "cohort") {
    plan_.set_first_window(number);
    plan_.set_as_of_window(number);
  }
  if (options.deferral == "refresh") {
    plan_.set_round(plan_.round() + 1);
    labels_.Clear();
  }
  labels_.set_needed(labels_.needed() + options.block);
  return true;
}

bool Trial::OnLabels(const EvidenceArrived& event, bool hurry, StepContext& step) {
  const bool advanced = NoteProgress(event, labels_);
  if (!plan_.has_contested()) {
    skewed_ = skewed_ || event.skewed_from;
    JudgeUniform(event.rows, step);
    return advanced;
  }
  if (event.skewed_from && *event.skewed_from < plan_.contested().chance_picks())
    plan_.mutable_contested()->set_chance_picks(*event.skewed_from);
  if (kind_ == Kind::kProbe) {
    JudgeContestedProbe(LabelsOf(event.rows), hurry, step);
  } else {
    JudgeProbation(LabelsOf(event.rows), step);
  }
  return advanced;
}

void Trial::JudgeUniform(const Evidence& rows, StepContext& step) {
  const GateOptions& options = step.options.gate;
  const Gate& gate = step.policy.gate;
  const std::vector<ProbeOutcome> outcomes = OutcomesOf(models_, rows);
  const int usable = static_cast<int>(outcomes.size());
  const int drawn = labels_.needed();
  decision_ = MakeDecision(v1::RULING_UNDECIDED, "the probe is not all answered");
  Tally(outcomes, decision_);
  decision_.set_unsure(static_cast<int>(rows.size()) - usable);
  if (std::ssize(rows) < drawn) return;

  const int planned = PlannedProbeSize(step);
  const int cap = std::max(planned, options.probe_cap);
  // On one class alone, a model that alerts on everything never loses.
  const bool both_classes = decision_.benign() > 0 && decision_.attack() > 0;
  const bool spent = (both_classes && (usable >= planned || plan_.deferrals() > 0)) || drawn >= cap;
  const bool defers = gate.needs.looks == Looks::kEachBlockAndLaterWindows;
  if (spent || (both_classes && gate.needs.looks != Looks::kOnce)) {
    const int rounds = defers && options.deferral == "refresh" ? options.deferral_windows + 1 : 1;
    decision_ = DecideOnOutcomes(gate, {outcomes, plan_.alpha() / rounds, planned, options.margin});
    decision_.set_unsure(static_cast<int>(rows.size()) - usable);
  } else {
    decision_.set_reason(both_classes ? "some answers were unsure"
                                      : "the probe lacks a class so far");
  }

  if (skewed_) decision_.set_certified(false);
  if (decision_.ruling() == v1::RULING_COMMIT && gate.alpha > 0 && !decision_.certified())
    decision_.set_reason(decision_.reason() + ", with no error bound");
  if (decision_.ruling() != v1::RULING_UNDECIDED) return;
  if (!spent) {
    const int more = usable < planned ? std::min(options.block, planned - usable) : options.block;
    labels_.set_needed(std::min(cap, drawn + more));
    step.requests_evidence = true;
  } else if (defers && plan_.deferrals() < options.deferral_windows) {
    plan_.set_deferred(true);
  } else {
    decision_.set_ruling(v1::RULING_REJECT);
    decision_.set_reason("the probe ended undecided: " + decision_.reason());
  }
}

void Trial::JudgeLatestWindow(const StepContext& step) {
  const Gate& gate = step.policy.gate;
  const FeatureRows* window = step.traffic.latest();
  if (gate.needs.kind != EvidenceKind::kWindow || window == nullptr) return;
  decision_ = gate.decide({.incumbent = ViewOf(*models_.incumbent.model, *window, gate.needs),
                           .challenger = ViewOf(*models_.challenger.model, *window, gate.needs)});
}

bool Trial::SkipUnanswered() {
  const bool enough = kind_ == Kind::kProbation || 2 * labels_.answered() >= labels_.needed();
  if (!enough || labels_.answered() == 0 || labels_.answered() >= labels_.requested() ||
      labels_.lapsed() >= labels_.requested())
    return false;
  labels_.set_lapsed(labels_.requested());
  return true;
}

v1::Decision JudgeHoldout(const Contest& models, const Evidence& rows, const StepContext& step) {
  const GateOptions& options = step.options.gate;
  const std::vector<ProbeOutcome> outcomes = OutcomesOf(models, rows);
  return DecideOnOutcomes(step.policy.gate,
                          {outcomes, step.policy.gate.alpha, options.probe_size, options.margin});
}

std::vector<v1::Label> LabelsOf(const Evidence& rows) {
  std::vector<v1::Label> labels(rows.size());
  std::ranges::transform(rows, labels.begin(), &internal::EvidenceRow::label);
  return labels;
}

}  // namespace driftgate
