#include "lib/learn/question_list.h"

#include "lib/learn/choosing.h"

namespace driftgate {
namespace {

constexpr size_t kMaxOpenQuestions = 40;
constexpr size_t kMaxWaitingQuestions = 256;
constexpr Duration kBeforeAskingAgain = std::chrono::minutes(1);
// So many turns to explore are saved up while there is no traffic or no budget.
constexpr int kSavedExplorations = 2;

const std::string& ActivityIdOf(const internal::Question& question) {
  return question.sample().activity().id();
}

}  // namespace

internal::Question QuestionAbout(const ActivityPool::Entry& entry) {
  internal::Question question;
  *question.mutable_sample() = entry.sample;
  *question.mutable_rows() = entry.rows;
  return question;
}

QuestionList::QuestionList(internal::LearnerState& state)
    : open_(state.questions().begin(), state.questions().end()),
      waiting_(state.waiting().begin(), state.waiting().end()),
      explorations_(state.explorations()),
      explored_(FromProto(state.explore_time())) {
  state.clear_questions();
  state.clear_waiting();
}

void QuestionList::Save(internal::LearnerState& state) const {
  state.mutable_questions()->Add(open_.begin(), open_.end());
  state.mutable_waiting()->Add(waiting_.begin(), waiting_.end());
  state.set_explorations(explorations_);
  *state.mutable_explore_time() = ToProto(explored_);
}

std::vector<internal::Question> QuestionList::Ask(int64_t budget, const Candidates& from,
                                                  const LearnerSettings& settings, Time now) {
  std::vector<internal::Question> asked;
  while (std::ssize(asked) < budget) {
    std::optional<internal::Question> question = TakeWaiting(from.pool, now);
    if (!question) {
      // A tenth of the day's questions is kept for second opinions and probes.
      const bool has_room = open_.size() < kMaxOpenQuestions &&
                            budget - std::ssize(asked) > settings.questions_per_day / 10;
      const ActivityPool::Entry* const entry = has_room ? Choose(from, settings, now) : nullptr;
      if (entry == nullptr) break;
      question = QuestionAbout(*entry);
    }
    *question->mutable_create_time() = ToProto(now);
    asked_hosts_.emplace_back(now, question->sample().activity().host());
    open_.push_back(asked.emplace_back(*std::move(question)));
  }
  return asked;
}

std::optional<internal::Question> QuestionList::TakeWaiting(const ActivityPool& pool, Time now) {
  std::erase_if(waiting_, [&](const internal::Question& one) { return IsOpen(ActivityIdOf(one)); });
  const auto due = std::ranges::find_if(waiting_, [&](const internal::Question& one) {
    const Duration left = FromProto(one.create_time()) - now;
    // More than the whole wait is left only if the clock was set back.
    return left <= Duration() || left > kBeforeAskingAgain;
  });
  if (due == waiting_.end()) return std::nullopt;
  internal::Question question = std::move(*due);
  waiting_.erase(due);
  if (const ActivityPool::Entry* latest = pool.Find(ActivityIdOf(question)))
    *question.mutable_sample() = latest->sample;
  return question;
}

const ActivityPool::Entry* QuestionList::Choose(const Candidates& from,
                                                const LearnerSettings& settings, Time now) {
  // Half the questions explore, spread evenly so that every hour's traffic has its turn.
  const Duration interval =
      Duration(std::chrono::days(2)) / std::max(settings.questions_per_day, 1);
  explored_ = std::clamp(explored_, now - kSavedExplorations * interval, now);
  const bool explores = now - explored_ >= interval;
  // However much is found, it takes no more than the other half.
  const bool may_ask_finding =
      has_news_ && 2 * std::ssize(finding_times_) < settings.questions_per_day;
  if (!may_ask_finding && !explores) return nullptr;

  std::map<std::string_view, int> asked;
  for (const auto& [time, host] : asked_hosts_) ++asked[host];
  const auto times_asked = [&](const ActivityPool::Entry& entry) -> std::optional<int> {
    const v1::Activity& activity = entry.sample.activity();
    if (from.answers.Covers(entry.sample) || IsOpen(activity.id())) return std::nullopt;
    const auto found = asked.find(activity.host());
    return found == asked.end() ? 0 : found->second;
  };
  const ActivityPool::Entry* entry = nullptr;
  if (may_ask_finding) {
    entry = ChooseFinding(from.pool, from.answers, times_asked);
    has_news_ = entry != nullptr;
    if (has_news_) finding_times_.push_back(now);
  }
  if (entry != nullptr || !explores) return entry;
  entry = ChooseToExplore(from.pool, from.model, times_asked, explorations_, now);
  if (entry == nullptr) return nullptr;
  ++explorations_;
  explored_ += interval;
  return entry;
}

void QuestionList::AddForProbe(internal::Question question) {
  waiting_.push_front(std::move(question));
}

void QuestionList::DropProbe() {
  std::erase_if(waiting_, std::mem_fn(&internal::Question::is_probe));
}

void QuestionList::AskAgain(internal::Question question, int64_t answer_id, Time now) {
  if (waiting_.size() >= kMaxWaitingQuestions) return;
  question.set_is_probe(false);
  question.set_doubted_answer(answer_id);
  *question.mutable_create_time() = ToProto(now + kBeforeAskingAgain);
  waiting_.push_back(std::move(question));
}

void QuestionList::Settle(const std::string& activity_id) {
  std::erase_if(waiting_,
                [&](const internal::Question& one) { return ActivityIdOf(one) == activity_id; });
  const auto asked = std::ranges::find(open_, activity_id, ActivityIdOf);
  if (asked == open_.end()) return;
  closed_.push_back(FlowIdOf(*asked));
  open_.erase(asked);
}

void QuestionList::Lapse(Duration after, Time now) {
  while (!open_.empty() && now - FromProto(open_.front().create_time()) > after) {
    closed_.push_back(FlowIdOf(open_.front()));
    open_.erase(open_.begin());
  }
  const auto is_old = [&](Time time) {
    return std::chrono::abs(now - time) > std::chrono::days(1);
  };
  std::erase_if(asked_hosts_, [&](const auto& asked) { return is_old(asked.first); });
  std::erase_if(finding_times_, is_old);
}

const internal::Question* QuestionList::FindOpen(const std::string& flow_id) const {
  const auto found = std::ranges::find(open_, flow_id, FlowIdOf);
  return found == open_.end() ? nullptr : &*found;
}

bool QuestionList::IsOpen(const std::string& activity_id) const {
  return std::ranges::count(open_, activity_id, ActivityIdOf) > 0;
}

}  // namespace driftgate
