#include "lib/study/site_replay.h"

namespace driftgate {

SiteReplay::SiteReplay(const DetectionOptions& detection, const IncidentOptions& incidents,
                       const LearnerSettings& learner, const AnalystOptions& analyst)
    : settings_(learner),
      analyst_(analyst),
      errors_(learner.seed, "wrong answers"),
      hunt_(detection, incidents),
      hosts_(detection),
      learner_(learner) {
  if (analyst.answers) hunt_.detection().watch().KeepSamples();
}

const std::vector<const Kind*>& SiteReplay::Add(const FlowBatch& batch) {
  ModelScores no_model;
  no_model.Compute({}, batch.features());
  const std::vector<const Kind*>& reasons = hunt_.Add(batch, nullptr, no_model);
  for (size_t row = 0; row < batch.size(); ++row) {
    const FlowRecord& flow = batch.record(row);
    ++result_.flows;
    result_.alerts += reasons[row] != nullptr ? 1 : 0;
    result_.accuracy.Add(flow.label, reasons[row] != nullptr);
    hosts_.Add(flow, reasons[row] != nullptr);
    if (const uint64_t activity = hunt_.detection().activities()[row];
        analyst_.answers && IsKnown(flow.label))
      lead_[activity] += flow.label == v1::LABEL_ATTACK ? 1 : -1;
    if (flow.event_time()) clock_.Observe(*flow.event_time());
  }
  if (!clock_.now()) return reasons;
  if (!result_.start) result_.start = *clock_.now() - clock_.elapsed();
  if (analyst_.answers) Step(*result_.start + clock_.elapsed());
  if (const int64_t hours = clock_.elapsed() / std::chrono::hours(1); hours > result_.windows) {
    result_.windows = hours;
    if (result_.trace.Wants(hours)) AddToTrace();
  }
  return reasons;
}

void SiteReplay::Step(Time now) {
  for (internal::ActivitySample& sample : hunt_.detection().watch().Take())
    learner_.Observe(std::move(sample), now);
  for (;
       !unanswered_.empty() && now - FromProto(unanswered_.front().create_time()) >= analyst_.delay;
       unanswered_.pop_front()) {
    learner_.Answer(AnswerTo(unanswered_.front(), now), now);
    ++result_.labels;
  }
  while (!asked_.empty() && now - asked_.front() >= std::chrono::days(1)) asked_.pop_front();
  int64_t budget = settings_.questions_per_day - std::ssize(asked_);
  if (analyst_.total > 0) budget = std::min(budget, analyst_.total - questions_);

  ActivityLearner::Effects effects = learner_.Step(budget, /*frozen=*/!analyst_.trains, now);
  for (internal::Question& question : effects.questions) {
    ++questions_;
    asked_.push_back(now);
    unanswered_.push_back(std::move(question));
  }
  if (effects.training) learner_.Trained(*effects.training, effects.training->Run(), now);
  for (v1::Proposal& proposal : effects.proposals) {
    proposal.set_open_window((FromProto(proposal.create_time()) - *result_.start) /
                             std::chrono::hours(1));
    proposal.set_close_window(result_.windows);
    if (proposal.state() == v1::PROPOSAL_STATE_COMMITTED) {
      version_ = proposal.challenger_version();
      result_.swaps.push_back({.window = result_.windows});
    }
    result_.proposals.push_back(std::move(proposal));
  }
  learner_.answers().TakeChanges();
  if (std::exchange(revision_, learner_.revision()) != learner_.revision())
    hunt_.detection().watch().Learn(std::make_shared<Knowledge>(learner_.knowledge()));
}

v1::Answer SiteReplay::AnswerTo(const internal::Question& question, Time now) {
  v1::Answer answer;
  *answer.mutable_activity() = question.sample().activity();
  answer.set_flow_id(question.sample().example().verdict().flow_id());
  answer.set_scope(v1::SCOPE_ACTIVITY);
  *answer.mutable_create_time() = ToProto(now);
  const auto lead = lead_.find(FingerprintOf(answer.activity()));
  if (lead == lead_.end()) {
    answer.set_label(v1::LABEL_UNSURE);
  } else {
    const bool wrong = errors_.Unit() < analyst_.error_rate;
    answer.set_label((lead->second > 0) != wrong ? v1::LABEL_ATTACK : v1::LABEL_BENIGN);
  }
  return answer;
}

void SiteReplay::AddToTrace() {
  result_.trace.Add({.window = result_.windows,
                     .time = clock_.now(),
                     .flows = result_.flows,
                     .alerts = result_.alerts,
                     .labels = result_.labels,
                     .accuracy = result_.accuracy});
}

std::vector<v1::Incident> SiteReplay::Incidents() {
  return hunt_.Finish().value_or(HuntResult()).incidents;
}

ReplayResult SiteReplay::Finish() {
  ++result_.windows;
  AddToTrace();
  return result_;
}

}  // namespace driftgate
