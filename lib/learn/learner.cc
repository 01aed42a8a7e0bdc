#include "lib/learn/learner.h"

#include "lib/base/text.h"
#include "lib/learn/choosing.h"

namespace driftgate {
namespace {

constexpr Duration kOneDay = std::chrono::days(1);
// Answers come in bursts, and one training serves a burst.
constexpr Duration kTrainingPause = std::chrono::minutes(1);

// Behaviours have had enough to go by, and a slip would make many flows alert.
constexpr int64_t kLargeActivityFlows = 100;

// What speaks against an answer to a question. Empty if nothing does.
std::string DoubtAbout(v1::Label label, const internal::ActivitySample& sample, bool is_lead) {
  if (label == v1::LABEL_BENIGN && sample.severity() >= v1::SEVERITY_MEDIUM)
    return "a behaviour found it suspect";
  if (label == v1::LABEL_ATTACK && sample.severity() < v1::SEVERITY_LOW && !is_lead)
    return "no detector found anything in it";
  if (label == v1::LABEL_ATTACK && sample.severity() < v1::SEVERITY_MEDIUM &&
      sample.activity().flows() >= kLargeActivityFlows)
    return "no behaviour found much in so many flows";
  return "";
}

}  // namespace

ActivityLearner::ActivityLearner(const LearnerSettings& settings, internal::LearnerState state,
                                 std::vector<internal::AnswerRecord> in_force)
    : settings_(settings),
      state_(std::move(state)),
      answers_(std::move(in_force), state_.last_answer_id()),
      questions_(state_),
      incumbent_(state_.incumbent()) {
  if (state_.has_challenge()) probe_.emplace(std::move(*state_.mutable_challenge()), incumbent_);
  state_.clear_challenge();
}

void ActivityLearner::Observe(internal::ActivitySample sample, Time now) {
  const ActivityPool::Entry* const earlier = pool_.Find(sample.activity().id());
  answers_.Observe(sample, earlier != nullptr ? &earlier->sample.activity() : nullptr);
  const bool answered = answers_.Covers(sample);
  const bool alerts = incumbent_.Alerts(sample.features());
  const ActivityPool::Entry& entry = pool_.Add(std::move(sample), alerts, now);
  if (!answered && SuspicionOf(entry, answers_) >= v1::SEVERITY_LOW) questions_.NoteNews();
  AskAgainIfWanted(entry, now);
  if (probe_ && !answered) probe_->Watch(entry, now);
}

void ActivityLearner::AskAgainIfWanted(const ActivityPool::Entry& entry, Time now) {
  const internal::AnswerRecord* const record = answers_.About(entry.sample.activity().id());
  if (record == nullptr || !record->wants_question()) return;
  questions_.AskAgain(QuestionAbout(entry), record->answer().id(), now);
  answers_.WantQuestion(record->answer().id(), false);
}

const ActivityPool::Entry* ActivityLearner::FindInPool(const v1::Activity& activity) const {
  if (const ActivityPool::Entry* entry = pool_.Find(activity.id())) return entry;
  for (const auto& [id, entry] : pool_.entries()) {
    const v1::Activity& known = entry.sample.activity();
    if (known.has_name() && known.peer() == activity.peer() && known.host() == activity.host() &&
        known.port() == activity.port() && known.proto() == activity.proto())
      return &entry;
  }
  return nullptr;
}

v1::Activity ActivityLearner::Recognise(const v1::Activity& known) const {
  if (const ActivityPool::Entry* entry = FindInPool(known)) return entry->sample.activity();
  const internal::AnswerRecord* const answered = answers_.About(known.id());
  return answered != nullptr ? answered->answer().activity() : known;
}

v1::Answer ActivityLearner::Answer(v1::Answer answer, Time now) {
  const internal::Question* const asked = questions_.FindOpen(answer.flow_id());
  const bool was_asked = asked != nullptr;
  internal::Question question = was_asked ? *asked : internal::Question();
  const ActivityPool::Entry* const entry =
      FindInPool(was_asked ? question.sample().activity() : answer.activity());
  if (entry != nullptr && entry->rows.size() >= question.rows_size())
    question = QuestionAbout(*entry);
  if (question.has_sample()) *answer.mutable_activity() = question.sample().activity();
  if (!CheckScope(answer.scope(), answer.activity()).ok()) answer.set_scope(v1::SCOPE_ACTIVITY);
  const std::string id = answer.activity().id();
  questions_.Settle(id);
  // Who changes their own mind unasked contradicts nobody.
  if (const internal::AnswerRecord* own = answers_.About(id);
      own != nullptr && !was_asked && own->answer().author() == answer.author() &&
      own->answer().label() != answer.label()) {
    if (question.rows().empty()) *question.mutable_rows() = own->rows();
    Retract(own->answer().id(), "its author has answered otherwise", now);
  }

  const bool alerts = AlertsOnAny(incumbent_, question.rows());
  const bool contested = probe_ && AlertsOnAny(probe_->challenger(), question.rows());
  const internal::AnswerRecord* const earlier = answers_.About(id);
  const bool is_lead = alerts || contested || answers_.SharesAttackersPeer(answer.activity()) ||
                       (earlier != nullptr && earlier->answer().label() == v1::LABEL_ATTACK);
  // Who reports something unasked, or settles an incident, has looked into it.
  const std::string doubt = was_asked ? DoubtAbout(answer.label(), question.sample(), is_lead) : "";
  const v1::Label said = answer.label();
  v1::Answer kept = answers_.Add(std::move(answer), question.rows(), doubt);
  if (said == v1::LABEL_ATTACK) questions_.NoteNews();
  if (!IsKnown(said) || kept.state() != v1::ANSWER_STATE_DOUBTED) {
    CountMistake(said, alerts, now);
    if (probe_) probe_->Label(id, said);
  } else if (question.has_sample()) {
    questions_.AskAgain(std::move(question), kept.id(), now);
  } else {
    answers_.WantQuestion(kept.id(), true);
  }
  return kept;
}

void ActivityLearner::Hint(v1::Answer answer, bool by_analyst, Time now) {
  const ActivityPool::Entry* const entry = FindInPool(answer.activity());
  const bool is_suspect = entry != nullptr && entry->sample.severity() >= v1::SEVERITY_LOW;
  if (!IsKnown(answer.label()) || (answer.label() == v1::LABEL_BENIGN && is_suspect)) return;
  if (entry != nullptr) *answer.mutable_activity() = entry->sample.activity();
  const ActivityRows rows = entry != nullptr ? entry->rows : ActivityRows();
  const v1::Answer* const kept = answers_.AddHint(std::move(answer), rows);
  if (kept == nullptr) return;
  CountMistake(kept->label(), AlertsOnAny(incumbent_, rows), now);
  if (kept->label() != v1::LABEL_ATTACK || !by_analyst) return;
  answers_.WantQuestion(kept->id(), true);
  if (entry != nullptr) AskAgainIfWanted(*entry, now);
}

void ActivityLearner::CountMistake(v1::Label label, bool model_alerts, Time now) {
  if (!IsKnown(label) || model_alerts == (label == v1::LABEL_ATTACK)) return;
  state_.set_mistakes(state_.mistakes() + 1);
  if (model_alerts) *state_.add_false_finding_times() = ToProto(now);
}

std::optional<v1::Answer> ActivityLearner::Retract(int64_t id, const std::string& why, Time now) {
  std::optional<v1::Answer> ended = answers_.End(id, v1::ANSWER_STATE_RETRACTED, why);
  if (!ended) return std::nullopt;
  questions_.Settle(ended->activity().id());
  questions_.NoteNews();
  if (IsKnown(ended->label())) state_.set_mistakes(state_.mistakes() + 1);
  if (probe_ && id <= probe_->challenge().last_answer_id()) {
    EndProposal(v1::PROPOSAL_STATE_REJECTED, "an answer that it trained on was retracted", now);
  } else if (probe_) {
    probe_->Label(ended->activity().id(), v1::LABEL_UNSURE);
  }
  // No challenger can be trained without an attack, so nothing else would replace the model.
  const auto is_attack = [](const v1::Answer& answer) {
    return answer.label() == v1::LABEL_ATTACK;
  };
  if (incumbent_.version() != 0 && answers_.Where(is_attack).empty()) {
    state_.clear_replaced();
    RollBack(now).IgnoreError();
  }
  return ended;
}

ActivityLearner::Effects ActivityLearner::Step(int64_t budget, bool frozen, Time now) {
  questions_.Lapse(settings_.question_lapse, now);
  auto& times = *state_.mutable_false_finding_times();
  while (!times.empty() && std::chrono::abs(now - FromProto(times[0])) > kOneDay)
    times.erase(times.begin());
  if (settings_.enabled) {
    if (probe_) Judge(frozen, now);
    if (!frozen) StartTrainingIfDue(now);
    effects_.questions = questions_.Ask(budget, {pool_, answers_, incumbent_}, settings_, now);
  }
  effects_.withdrawn = questions_.TakeClosed();
  return std::exchange(effects_, {});
}

void ActivityLearner::Judge(bool frozen, Time now) {
  for (internal::Question& question : probe_->Draw(settings_, now))
    questions_.AddForProbe(std::move(question));
  const bool is_over = probe_->is_drawn() &&
                       now - FromProto(probe_->challenge().draw_time()) > settings_.question_lapse;
  const std::optional<v1::Decision> decision = probe_->Decide(settings_, is_over);
  if (!decision || (frozen && decision->ruling() == v1::RULING_COMMIT)) return;
  const std::string veto = probe_->Veto(answers_);
  const bool commits = decision->ruling() == v1::RULING_COMMIT && veto.empty();
  awaits_approval_ = commits && settings_.needs_approval && !probe_->challenge().approved();
  if (awaits_approval_) return;
  if (commits) {
    *state_.mutable_replaced() =
        std::exchange(*state_.mutable_incumbent(), probe_->challenge().challenger());
    incumbent_ = probe_->challenger();
    ++model_changes_;
  } else {
    // The next challenger has this one's probe to learn from.
    state_.set_mistakes(state_.mistakes() + 1);
  }
  EndProposal(commits ? v1::PROPOSAL_STATE_COMMITTED : v1::PROPOSAL_STATE_REJECTED,
              veto.empty() ? decision->reason() : veto, now);
  *effects_.proposals.back().mutable_decision() = *decision;
}

void ActivityLearner::EndProposal(v1::ProposalState state, const std::string& outcome, Time now) {
  v1::Proposal& proposal = effects_.proposals.emplace_back(probe_->challenge().proposal());
  proposal.set_state(state);
  proposal.set_outcome(outcome);
  *proposal.mutable_close_time() = ToProto(now);
  state_.set_last_outcome(fmt::format(
      "activity model {} {}: {}", proposal.challenger_version(),
      state == v1::PROPOSAL_STATE_COMMITTED ? "is serving" : "was not promoted", outcome));
  effects_.news.push_back(state_.last_outcome());
  questions_.DropProbe();
  awaits_approval_ = false;
  probe_.reset();
}

void ActivityLearner::StartTrainingIfDue(Time now) {
  if (training_ || state_.mistakes() == 0 || (probe_ && probe_->has_contested()) ||
      std::chrono::abs(now - FromProto(state_.train_time())) < kTrainingPause)
    return;
  *state_.mutable_train_time() = ToProto(now);
  effects_.training =
      ActivityTraining::Gather(answers_, pool_, state_.last_proposal_id() + 1, settings_.seed);
  training_ = effects_.training.has_value();
  if (!training_) return;
  effects_.training->mistakes = state_.mistakes();
  if (probe_) {
    EndProposal(
        v1::PROPOSAL_STATE_EXPIRED,
        "it agreed with the serving model on every later activity, and there are new answers", now);
  }
}

void ActivityLearner::Trained(const ActivityTraining& training,
                              const absl::StatusOr<internal::ActivityModel>& model, Time now) {
  training_ = false;
  state_.set_mistakes(state_.mistakes() - training.mistakes);
  state_.set_last_proposal_id(training.version);
  internal::Challenge challenge;
  v1::Proposal& proposal = *challenge.mutable_proposal();
  proposal.set_id(training.version);
  proposal.set_trigger(v1::TRIGGER_LABELS);
  proposal.set_policy("auto");
  proposal.set_incumbent_version(incumbent_.version());
  proposal.set_challenger_version(training.version);
  *proposal.mutable_create_time() = ToProto(now);
  if (model.ok()) *challenge.mutable_challenger() = *model;
  challenge.mutable_presumed_benign()->Add(training.presumed_benign.begin(),
                                           training.presumed_benign.end());
  challenge.set_standing_false_findings(state_.false_finding_times_size());
  challenge.set_last_answer_id(training.last_answer_id);
  probe_.emplace(std::move(challenge), incumbent_);
  const std::string veto = model.ok() ? probe_->Veto(answers_) : MessageOf(model.status());
  if (!veto.empty()) EndProposal(v1::PROPOSAL_STATE_REJECTED, veto, now);
}

absl::Status ActivityLearner::RollBack(Time now) {
  if (incumbent_.version() == 0) return FailedPrecondition("no activity model is serving");
  effects_.news.push_back(fmt::format("activity model {} was rolled back", incumbent_.version()));
  *state_.mutable_incumbent() = std::exchange(*state_.mutable_replaced(), {});
  incumbent_ = ActivityScorer(state_.incumbent());
  ++model_changes_;
  if (probe_) {
    EndProposal(v1::PROPOSAL_STATE_REJECTED, "the model that it was compared with was rolled back",
                now);
  }
  return absl::OkStatus();
}

absl::Status ActivityLearner::Approve() {
  if (!awaits_approval_) return FailedPrecondition("no activity model awaits approval");
  probe_->Approve();
  return absl::OkStatus();
}

absl::Status ActivityLearner::Reject(const std::string& why, Time now) {
  if (!probe_) return FailedPrecondition("the activity model has no challenger");
  EndProposal(v1::PROPOSAL_STATE_REJECTED, why, now);
  return absl::OkStatus();
}

internal::Knowledge ActivityLearner::knowledge() const {
  internal::Knowledge knowledge;
  *knowledge.mutable_model() = state_.incumbent();
  for (const auto& [id, record] : answers_.records()) {
    if (!IsKnown(record.answer().label())) continue;
    for (const uint64_t key : RulingKeys(record.answer())) {
      internal::Knowledge::Ruling& ruling = *knowledge.add_rulings();
      ruling.set_key(key);
      ruling.set_label(record.answer().label());
      ruling.set_answer_id(id);
    }
  }
  return knowledge;
}

v1::LearningStatus ActivityLearner::Describe() const {
  v1::LearningStatus status;
  status.set_model_version(incumbent_.version());
  for (const auto& [id, record] : answers_.records()) {
    const v1::Label label = record.answer().label();
    status.set_attack_answers(status.attack_answers() + (label == v1::LABEL_ATTACK ? 1 : 0));
    status.set_benign_answers(status.benign_answers() + (label == v1::LABEL_BENIGN ? 1 : 0));
  }
  status.set_last_outcome(state_.last_outcome());
  status.set_enabled(settings_.enabled);
  status.set_awaits_approval(awaits_approval_);
  if (!settings_.enabled) {
    status.set_waiting_for("the policy auto, with labels.unit set to activity");
  } else if (awaits_approval_) {
    status.set_waiting_for("an operator: `driftgate learning promote` or `reject`");
  } else if (training_) {
    status.set_waiting_for("a challenger to be trained");
  } else if (probe_) {
    status.set_waiting_for(probe_->is_drawn()
                               ? "the answers of a probe"
                               : "activities on which a challenger and the serving model disagree");
  } else if (status.attack_answers() > 0 && state_.mistakes() > 0) {
    status.set_waiting_for(
        "the next training, which needs an answered attack's traffic and a minute's pause");
  } else {
    status.set_waiting_for(status.attack_answers() == 0 ? "an answer that names an attack"
                                                        : "an answer that the model gets wrong");
  }
  return status;
}

internal::LearnerState ActivityLearner::State() const {
  internal::LearnerState state = state_;
  state.set_last_answer_id(answers_.last_id());
  if (probe_) *state.mutable_challenge() = probe_->challenge();
  questions_.Save(state);
  return state;
}

}  // namespace driftgate
