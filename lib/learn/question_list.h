#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "lib/learn/answer_book.h"
#include "lib/learn/options.h"

namespace driftgate {

internal::Question QuestionAbout(const ActivityPool::Entry& entry);
inline const std::string& FlowIdOf(const internal::Question& question) {
  return question.sample().example().verdict().flow_id();
}

// The questions about activities that are open, at most one for each, and those that wait their
// turn.
class QuestionList {
 public:
  // What there is to choose from.
  struct Candidates {
    const ActivityPool& pool;
    const AnswerBook& answers;
    const ActivityScorer& model;
  };

  // Takes its own fields out of `state`.
  explicit QuestionList(internal::LearnerState& state);
  void Save(internal::LearnerState& state) const;

  // Opens at most `budget`: first the probe's and second opinions, then findings, then others.
  std::vector<internal::Question> Ask(int64_t budget, const Candidates& from,
                                      const LearnerSettings& settings, Time now);
  // Something has been found, or answered, that may be worth a question.
  void NoteNews() { has_news_ = true; }
  // To be asked before all others, unless it is open.
  void AddForProbe(internal::Question question);
  void DropProbe();
  // To be asked in a while, so that a client's retry is not taken for the second opinion.
  void AskAgain(internal::Question question, int64_t answer_id, Time now);

  // Closes the question about the activity, or drops it if it waits.
  void Settle(const std::string& activity_id);
  void Lapse(Duration after, Time now);
  // The flow ids of the questions that were closed since the last call.
  std::vector<std::string> TakeClosed() { return std::exchange(closed_, {}); }

  // Null unless that flow stands for an open question.
  const internal::Question* FindOpen(const std::string& flow_id) const;
  const std::vector<internal::Question>& open() const { return open_; }

 private:
  bool IsOpen(const std::string& activity_id) const;
  std::optional<internal::Question> TakeWaiting(const ActivityPool& pool, Time now);
  const ActivityPool::Entry* Choose(const Candidates& from, const LearnerSettings& settings,
                                    Time now);

  // From the oldest.
  std::vector<internal::Question> open_;
  std::deque<internal::Question> waiting_;
  std::vector<std::string> closed_;
  int64_t explorations_;
  // Up to when the share for exploring has been spent.
  Time explored_;
  // Over the last day: when each host was asked about, and when a finding was.
  std::deque<std::pair<Time, std::string>> asked_hosts_;
  std::deque<Time> finding_times_;
  bool has_news_ = false;
};

}  // namespace driftgate
