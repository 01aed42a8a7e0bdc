#include "lib/learn/learner.h"

#include "lib/base/text.h"
#include "lib/learn/choosing.h"

namespace driftgate {
namespace {

constexpr Duration kOneDay = std::chrono::days(1);
constexpr int kMaxOpenQuestions = 40;
// Answers come in bursts, and one training serves a burst.
constexpr Duration kTrainingPause = std::chrono::minutes(10);

// What speaks against an answer to a question. Empty if nothing does.
std::string DoubtAbout(v1::Label label, const internal::ActivitySample& sample, bool model_alerts) {
  if (label == v1::LABEL_BENIGN && sample.severity() >= v1::SEVERITY_MEDIUM)
    return "a behaviour found it suspect";
  if (label == v1::LABEL_ATTACK && sample.severity() < v1::SEVERITY_LOW && !model_alerts)
    return "no detector found anything in it";
  return "";
}

internal::Question QuestionAbout(const ActivityPool::Entry& entry) {
  internal::Question question;
  *question.mutable_sample() = entry.sample;
  *question.mutable_rows() = entry.rows;
  return question;
}

const std::string& ActivityIdOf(const internal::Question& question) {
  return question.sample().activity().id();
}

}  // namespace

ActivityLearner::ActivityLearner(const LearnerSettings& settings, internal::LearnerState state,
                                 std::vector<internal::AnswerRecord> in_force)
    : settings_(settings),
      state_(std::move(state)),
      answers_(std::move(in_force), state_.last_answer_id()),
      incumbent_(state_.incumbent()),
      waiting_(state_.waiting().begin(), state_.waiting().end()) {
  if (state_.has_challenge()) probe_.emplace(std::move(*state_.mutable_challenge()), incumbent_);
  state_.clear_challenge();
  state_.clear_waiting();
}

void ActivityLearner::Observe(internal::ActivitySample sample, Time now) {
  answers_.Observe(sample);
  const bool answered = answers_.About(sample.activity().id()) != nullptr ||
                        answers_.records().contains(sample.answer_id());
  const bool alerts = incumbent_.Alerts(sample.features());
  has_new_findings_ = has_new_findings_ || (!answered && (alerts || sample.severity() >= v1::SEVERITY_LOW));
  const ActivityPool::Entry& entry = pool_.Add(std::move(sample), alerts, now);
  if (probe_ && !answered) probe_->Watch(entry, now);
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

absl::StatusOr<std::optional<v1::Answer>> ActivityLearner::Answer(v1::Answer answer, Time now) {
  auto& open = *state_.mutable_questions();
  auto asked = std::ranges::find_if(open, [&](const internal::Question& question) {
    return question.sample().example().verdict().flow_id() == answer.flow_id();
  });
  const bool was_asked = asked != open.end();
  if (!was_asked && answer.scope() < v1::SCOPE_ACTIVITY) return std::nullopt;
  internal::Question question = was_asked ? *asked : internal::Question();
  const ActivityPool::Entry* const entry =
      FindInPool(was_asked ? question.sample().activity() : answer.activity());
  if (entry != nullptr && entry->rows.size() >= question.rows_size()) question = QuestionAbout(*entry);
  if (question.has_sample()) *answer.mutable_activity() = question.sample().activity();
  const v1::Activity& activity = answer.activity();
  if (answer.scope() == v1::SCOPE_NAME && !activity.has_name())
    return FailedPrecondition("no name is known for that flow's server; use the scope peer");
  if (answer.scope() == v1::SCOPE_PEER && !activity.has_peer())
    return FailedPrecondition("that activity has no one peer; use the scope activity");

  const std::string id = activity.id();
  asked = std::ranges::find(open, id, ActivityIdOf);
  if (asked != open.end()) {
    if (!was_asked) effects_.withdrawn.push_back(asked->sample().example().verdict().flow_id());
    open.erase(asked);
  }
  std::erase_if(waiting_, [&](const internal::Question& other) { return ActivityIdOf(other) == id; });

  const bool alerts = AlertsOnAny(incumbent_, question.rows());
  const bool contested = probe_ && AlertsOnAny(probe_->challenger(), question.rows());
  // Who reports something unasked, or settles an incident, has looked into it.
  const std::string doubt = was_asked ? DoubtAbout(answer.label(), question.sample(), alerts || contested) : "";
  const v1::Answer& kept = answers_.Add(std::move(answer), question.rows(), doubt);
  if (kept.state() == v1::ANSWER_STATE_DOUBTED && question.has_sample()) {
    question.set_doubted_answer(kept.id());
    waiting_.push_back(std::move(question));
  } else if (IsKnown(kept.label()) && alerts != (kept.label() == v1::LABEL_ATTACK)) {
    state_.set_mistakes(state_.mistakes() + 1);
    if (alerts) *state_.add_false_finding_times() = ToProto(now);
  }
  if (probe_) probe_->Label(id, kept.label());
  return kept;
}

std::optional<v1::Answer> ActivityLearner::Retract(int64_t id, const std::string& why) {
  std::optional<v1::Answer> ended = answers_.End(id, v1::ANSWER_STATE_RETRACTED, why);
  if (!ended) return std::nullopt;
  std::erase_if(waiting_, [&](const internal::Question& question) { return question.doubted_answer() == id; });
  if (IsKnown(ended->label())) state_.set_mistakes(state_.mistakes() + 1);
  if (probe_ && id <= probe_->challenge().last_answer_id()) {
    EndProposal(v1::PROPOSAL_STATE_REJECTED, "an answer that it trained on was retracted",
                FromProto(probe_->challenge().proposal().create_time()));
  } else if (probe_) {
    probe_->Label(ended->activity().id(), v1::LABEL_UNSURE);
  }
  const auto is_attack = [](const auto& entry) { return entry.second.answer().label() == v1::LABEL_ATTACK; };
  if (incumbent_.version() != 0 && std::ranges::none_of(answers_.records(), is_attack)) {
    state_.clear_replaced();
    RollBack().IgnoreError();
  }
  return ended;
}

ActivityLearner::Effects ActivityLearner::Step(int64_t budget, bool frozen, Time now) {
  LapseQuestions(now);
  if (probe_) Judge(frozen, now);
  if (!frozen) StartTrainingIfDue(now);
  Ask(budget, now);
  return std::exchange(effects_, {});
}

void ActivityLearner::LapseQuestions(Time now) {
  auto& open = *state_.mutable_questions();
  while (!open.empty() && now - FromProto(open[0].create_time()) > settings_.question_lapse) {
    effects_.withdrawn.push_back(open[0].sample().example().verdict().flow_id());
    open.erase(open.begin());
  }
  while (!asked_hosts_.empty() && std::chrono::abs(now - asked_hosts_.front().first) > kOneDay)
    asked_hosts_.pop_front();
  auto& times = *state_.mutable_false_finding_times();
  while (!times.empty() && std::chrono::abs(now - FromProto(times[0])) > kOneDay) times.erase(times.begin());
}

void ActivityLearner::Judge(bool frozen, Time now) {
  for (internal::Question& question : probe_->Draw(settings_, now)) {
    if (!IsAsked(ActivityIdOf(question))) waiting_.push_front(std::move(question));
  }
  const bool is_over = probe_->is_drawn() &&
                       now - FromProto(probe_->challenge().draw_time()) > settings_.question_lapse;
  const std::optional<v1::Decision> decision = probe_->Decide(settings_, is_over);
  if (!decision || (frozen && decision->ruling() == v1::RULING_COMMIT)) return;
  const std::string veto = probe_->Veto(answers_);
  const bool commits = decision->ruling() == v1::RULING_COMMIT && veto.empty();
  if (commits) {
    *state_.mutable_replaced() = std::exchange(*state_.mutable_incumbent(), probe_->challenge().challenger());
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
  state_.set_last_outcome(fmt::format("activity model {} {}: {}", proposal.challenger_version(),
                                      state == v1::PROPOSAL_STATE_COMMITTED ? "is serving" : "was not promoted",
                                      outcome));
  effects_.news.push_back(state_.last_outcome());
  std::erase_if(waiting_, [](const internal::Question& question) { return question.is_probe(); });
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
    EndProposal(v1::PROPOSAL_STATE_EXPIRED,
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
  challenge.mutable_presumed_benign()->Add(training.presumed_benign.begin(), training.presumed_benign.end());
  challenge.set_standing_false_findings(state_.false_finding_times_size());
  challenge.set_last_answer_id(training.last_answer_id);
  probe_.emplace(std::move(challenge), incumbent_);
  const std::string veto = model.ok() ? probe_->Veto(answers_) : MessageOf(model.status());
  if (!veto.empty()) EndProposal(v1::PROPOSAL_STATE_REJECTED, veto, now);
}

absl::Status ActivityLearner::RollBack() {
  if (incumbent_.version() == 0) return FailedPrecondition("no activity model is serving");
  effects_.news.push_back(fmt::format("activity model {} was rolled back", incumbent_.version()));
  *state_.mutable_incumbent() = std::exchange(*state_.mutable_replaced(), {});
  incumbent_ = ActivityScorer(state_.incumbent());
  ++model_changes_;
  if (probe_) {
    EndProposal(v1::PROPOSAL_STATE_REJECTED, "the model that it was compared with was rolled back",
                FromProto(probe_->challenge().proposal().create_time()));
  }
  return absl::OkStatus();
}

bool ActivityLearner::IsAsked(const std::string& activity_id) const {
  return std::ranges::count(state_.questions(), activity_id, ActivityIdOf) > 0;
}

void ActivityLearner::Ask(int64_t budget, Time now) {
  for (; budget > 0 && state_.questions_size() < kMaxOpenQuestions; --budget) {
    std::optional<internal::Question> question = NextQuestion(now);
    if (!question) return;
    *question->mutable_create_time() = ToProto(now);
    asked_hosts_.emplace_back(now, question->sample().activity().host());
    *state_.add_questions() = *question;
    effects_.questions.push_back(*std::move(question));
  }
}

std::optional<internal::Question> ActivityLearner::NextQuestion(Time now) {
  if (!waiting_.empty()) {
    internal::Question question = std::move(waiting_.front());
    waiting_.pop_front();
    return question;
  }
  // Half the questions explore, spread evenly so that every hour's traffic has its turn.
  const Duration interval = 2 * kOneDay / std::max(settings_.questions_per_day, 1);
  if (!state_.has_explore_time() && !pool_.entries().empty())
    *state_.mutable_explore_time() = ToProto(now - interval);
  const bool explores = state_.has_explore_time() &&
                        std::chrono::abs(now - FromProto(state_.explore_time())) >= interval;
  if (!has_new_findings_ && !explores) return std::nullopt;

  std::map<std::string_view, int> asked;
  for (const auto& [time, host] : asked_hosts_) ++asked[host];
  const auto times_asked = [&](const ActivityPool::Entry& entry) -> std::optional<int> {
    const v1::Activity& activity = entry.sample.activity();
    if (answers_.About(activity.id()) != nullptr || answers_.records().contains(entry.sample.answer_id()) ||
        !entry.sample.example().has_verdict() || IsAsked(activity.id()))
      return std::nullopt;
    const auto found = asked.find(activity.host());
    return found == asked.end() ? 0 : found->second;
  };
  const ActivityPool::Entry* entry = has_new_findings_ ? ChooseFinding(pool_, times_asked) : nullptr;
  has_new_findings_ = entry != nullptr;
  if (entry == nullptr && explores) {
    entry = ChooseToExplore(pool_, incumbent_, times_asked, state_.explorations(), now);
    state_.set_explorations(state_.explorations() + 1);
    *state_.mutable_explore_time() = ToProto(now);
  }
  return entry == nullptr ? std::nullopt : std::optional(QuestionAbout(*entry));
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
  if (training_) {
    status.set_waiting_for("a challenger to be trained");
  } else if (probe_) {
    status.set_waiting_for(probe_->is_drawn()
                               ? "the answers of a probe"
                               : "activities on which a challenger and the serving model disagree");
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
  state.mutable_waiting()->Add(waiting_.begin(), waiting_.end());
  return state;
}

}  // namespace driftgate
