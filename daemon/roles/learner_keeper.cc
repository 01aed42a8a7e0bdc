#include "daemon/roles/learner_keeper.h"

#include <absl/strings/str_join.h>

#include "daemon/roles/priority.h"

namespace driftgate {
namespace {

// As many as one call can submit. After an upgrade, earlier labels are taken so many a step.
constexpr int kLabelsOfAStep = 4096;
// A second opinion is left to another analyst for this long, if one has answered in the last week.
constexpr Duration kLeftToOthers = std::chrono::days(1);

// Null unless the question is asked again.
const v1::Answer* EarlierAnswer(const internal::Question* question, const AnswerBook& answers) {
  if (question == nullptr) return nullptr;
  const auto found = answers.records().find(question->doubted_answer());
  return found == answers.records().end() ? nullptr : &found->second.answer();
}

bool IsLeftToOthers(const internal::Question& question, const v1::Answer& earlier,
                    const LabelTable& labels) {
  const Time now = WallTime();
  return earlier.state() == v1::ANSWER_STATE_DOUBTED &&
         now - FromProto(question.create_time()) < kLeftToOthers &&
         labels.AnyOtherAnalystAfter(earlier.author(), now - std::chrono::days(7));
}

}  // namespace

LearnerKeeper::LearnerKeeper(const Settings& settings, Coordinator& coordinator, Sensor& sensor,
                             const LearnerTable& stored)
    : coordinator_(coordinator),
      sensor_(sensor),
      home_(HomeNetworks::Parse(settings.detection.home).value()),
      options_(settings.loop),
      last_label_(stored.State().last_label()),
      learner_(LearnerSettingsOf(options_), stored.State(), stored.InForce()),
      knowledge_(std::make_shared<const Knowledge>(learner_.knowledge())) {
  sensor_.Learn(knowledge_);
}

absl::StatusOr<std::unique_ptr<LearnerKeeper>> LearnerKeeper::Start(const Settings& settings,
                                                                    Coordinator& coordinator,
                                                                    Sensor& sensor) {
  std::unique_ptr<LearnerKeeper> keeper;
  RETURN_IF_ERROR(coordinator.Read([&](const Tables& tables, const Controller&) {
    keeper.reset(new LearnerKeeper(settings, coordinator, sensor, LearnerTable(tables.db)));
    return absl::OkStatus();
  }));
  return keeper;
}

void LearnerKeeper::Configure(const LoopOptions& options) {
  const std::lock_guard stepping(step_mutex_);
  options_ = options;
}

void LearnerKeeper::Observe(internal::Findings& findings) {
  const std::lock_guard lock(mutex_);
  for (internal::ActivitySample& sample : *findings.mutable_samples())
    learner_.Observe(std::move(sample), WallTime());
  findings.clear_samples();
}

absl::Status LearnerKeeper::Step(const Change& change) {
  const std::lock_guard stepping(step_mutex_);
  const Time now = WallTime();
  ASSIGN_OR_RETURN(const Inputs inputs, ReadInputs(now));
  absl::Status status = Advance(inputs, change, now);
  status.Update(StoreChanges(now));
  return status;
}

absl::StatusOr<LearnerKeeper::Inputs> LearnerKeeper::ReadInputs(Time now) {
  Inputs inputs;
  LabelOptions labels = options_.labels;
  labels.per_day = LearnerSettingsOf(options_).questions_per_day;
  RETURN_IF_ERROR(coordinator_.Read([&](const Tables& tables, const Controller& controller) {
    inputs.labels = tables.labels.Given(last_label_, kLabelsOfAStep);
    inputs.frozen = controller.state().frozen();
    // A trained flow model has questions of its own, and half the budget is kept for those.
    if (controller.incumbent() && !controller.incumbent().model->is_novelty_baseline())
      labels.per_day = (labels.per_day + 1) / 2;
    // Questions that could not be stored are not yet counted against the budget.
    if (!changed_ && !inputs.frozen)
      inputs.budget = LabelBudget(labels).Left(Claim::kProposal, tables.requests,
                                               tables.windows.LastNumber(), now);
    return absl::OkStatus();
  }));
  return inputs;
}

absl::Status LearnerKeeper::Advance(const Inputs& inputs, const Change& change, Time now) {
  const std::lock_guard lock(mutex_);
  learner_.Configure(LearnerSettingsOf(options_));
  for (const GivenLabel& given : inputs.labels) {
    GiveLabel(given, home_, learner_, now);
    last_label_ = given.sequence;
  }
  const bool is_trained = training_ && trained_.wait_for(Duration()) == std::future_status::ready;
  if (is_trained) learner_.Trained(*std::exchange(training_, std::nullopt), trained_.get(), now);
  absl::Status status = change ? change(learner_, now) : absl::OkStatus();

  ActivityLearner::Effects effects = learner_.Step(inputs.budget, inputs.frozen, now);
  if (effects.training) {
    training_ = std::exchange(effects.training, std::nullopt);
    trained_ = std::async(std::launch::async, [this] {
      LowerThreadPriority();
      return training_->Run();
    });
  }
  if (!effects.questions.empty() || !effects.withdrawn.empty() || !effects.news.empty())
    effects_.push_back(std::move(effects));
  for (internal::AnswerRecord& record : learner_.answers().TakeChanges())
    answers_[record.answer().id()] = std::move(record);
  changed_ = changed_ || !inputs.labels.empty() || is_trained || change || !effects_.empty() ||
             !answers_.empty();
  if (std::exchange(revision_, learner_.revision()) != learner_.revision()) {
    knowledge_ = std::make_shared<const Knowledge>(learner_.knowledge());
    knowledge_changed_ = true;
  }
  return status;
}

absl::Status LearnerKeeper::StoreChanges(Time now) {
  if (!changed_) return absl::OkStatus();
  std::unique_lock lock(mutex_);
  internal::LearnerState state = learner_.State();
  const internal::Knowledge knowledge =
      knowledge_changed_ ? learner_.knowledge() : internal::Knowledge();
  lock.unlock();
  state.set_last_label(last_label_);
  // A full disk must not keep an answer from acting.
  if (knowledge_changed_) sensor_.Learn(knowledge_);

  std::vector<std::string> news;
  for (const ActivityLearner::Effects& effects : effects_)
    news.insert(news.end(), effects.news.begin(), effects.news.end());
  const auto write = [&](Tables& tables) {
    LearnerTable table(tables.db);
    table.PutState(state);
    if (knowledge_changed_) table.PutKnowledge(knowledge);
    for (const auto& [id, record] : answers_) table.PutAnswer(record);
    for (const ActivityLearner::Effects& effects : effects_) {
      for (const std::string& flow_id : effects.withdrawn)
        tables.requests.WithdrawActivity(flow_id);
      for (const internal::Question& question : effects.questions)
        OpenRequest(question, tables, now);
      for (const v1::Proposal& proposal : effects.proposals) table.PutProposal(proposal);
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(news.empty() ? coordinator_.Write(write, Durability::kSynced)
                               : coordinator_.Announce(absl::StrJoin(news, "; "), write,
                                                       v1::EVENT_KIND_ACTIVITY_MODEL));
  effects_.clear();
  answers_.clear();
  changed_ = knowledge_changed_ = false;
  return absl::OkStatus();
}

void LearnerKeeper::OpenRequest(const internal::Question& question, Tables& tables,
                                Time now) const {
  v1::ScoredFlow example = question.sample().example();
  v1::Flow& flow = *example.mutable_flow();
  // A kept flow may be trained on, and a fleet's sensor may have had other features.
  if (const v1::FeatureSchema* schema = sensor_.schema();
      schema == nullptr || flow.numbers_size() != schema->numbers_size() ||
      flow.texts_size() != schema->texts_size()) {
    flow.clear_numbers();
    flow.clear_texts();
  }
  tables.labels.KeepFlow(std::move(example));
  tables.requests.Add(
      {0, question.is_probe() ? v1::PURPOSE_PROBE : v1::PURPOSE_TRAINING, kActivityRound},
      FlowIdOf(question), tables.windows.LastNumber(), now);
}

std::optional<v1::Activity> LearnerKeeper::ActivityOf(const v1::ScoredFlow& flow) {
  const std::lock_guard lock(mutex_);
  return driftgate::ActivityOf(flow.verdict().flow_id(), flow.flow(), home_, learner_);
}

void LearnerKeeper::Describe(v1::LabelRequest& request, const LabelTable& labels) {
  const std::lock_guard lock(mutex_);
  if (auto activity = driftgate::ActivityOf(request.flow_id(), request.flow(), home_, learner_))
    *request.mutable_activity() = *std::move(activity);
  const internal::Question* const question = learner_.questions().FindOpen(request.flow_id());
  const v1::Answer* const earlier = EarlierAnswer(question, learner_.answers());
  if (earlier == nullptr) return;
  const v1::Answer& answer = *earlier;
  if (answer.why().empty()) {
    request.set_asked_again("one of its flows was labelled an attack");
    return;
  }
  request.set_asked_again(fmt::format("it was called {}, but {}",
                                      answer.label() == v1::LABEL_ATTACK ? "an attack" : "benign",
                                      answer.why()));
  if (IsLeftToOthers(*question, answer, labels)) request.set_not_for(answer.author());
}

std::optional<v1::Activity> LearnerKeeper::FindActivity(const std::string& id) {
  const std::lock_guard lock(mutex_);
  v1::Activity wanted;
  wanted.set_id(id);
  const v1::Activity& known = learner_.Recognise(wanted);
  return known.host().empty() ? std::nullopt : std::optional(known);
}

std::map<std::string, v1::Label> LearnerKeeper::LeftToOthers(const std::string& analyst,
                                                             const LabelTable& labels) {
  const std::lock_guard lock(mutex_);
  std::map<std::string, v1::Label> said;
  for (const internal::Question& question : learner_.questions().open()) {
    const v1::Answer* const answer = EarlierAnswer(&question, learner_.answers());
    if (answer != nullptr && answer->author() == analyst &&
        IsLeftToOthers(question, *answer, labels))
      said[FlowIdOf(question)] = answer->label();
  }
  return said;
}

void LearnerKeeper::Describe(v1::Activity& activity) {
  const std::lock_guard lock(mutex_);
  if (const Knowledge::Ruling* ruling = knowledge_->Find(activity))
    activity.set_answer(ruling->label());
}

v1::LearningStatus LearnerKeeper::Describe() {
  const std::lock_guard lock(mutex_);
  return learner_.Describe();
}

}  // namespace driftgate
