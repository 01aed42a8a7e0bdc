#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/base/status.h"
#include "lib/learn/probe.h"
#include "lib/learn/question_list.h"
#include "lib/learn/training.h"

namespace driftgate {

// Learns what is particular to a site from one answer for each activity. It chooses the questions,
// keeps the answers, has challengers trained on them, and lets one serve only if a probe says so.
// It has no clock, thread or file, and the daemon and a replay both drive it. Not thread-safe.
class ActivityLearner {
 public:
  // What is left for the caller to do.
  struct Effects {
    // To ask, and the flow ids of those that need no answer any more.
    std::vector<internal::Question> questions;
    std::vector<std::string> withdrawn;
    // To run, and to answer with Trained.
    std::optional<ActivityTraining> training;
    // Those that have ended, and what there is to tell.
    std::vector<v1::Proposal> proposals;
    std::vector<std::string> news;
  };

  explicit ActivityLearner(const LearnerSettings& settings, internal::LearnerState state = {},
                           std::vector<internal::AnswerRecord> in_force = {});
  void Configure(const LearnerSettings& settings) { settings_ = settings; }

  void Observe(internal::ActivitySample sample, Time now);

  // `answer` has its label, scope, author and time, and as much of the activity as is known. With
  // SCOPE_FLOW it decides nothing, and only teaches. Returns it as it is kept.
  v1::Answer Answer(v1::Answer answer, Time now);
  // A label of one flow that nobody was asked for, such as a rule's. It teaches unless the activity
  // has an answer, and never counts in a probe. An analyst's attack leads to a question.
  void Hint(v1::Answer answer, bool by_analyst, Time now);
  // Nothing if it is not in force.
  std::optional<v1::Answer> Retract(int64_t id, const std::string& why, Time now);

  // Moves on. It opens at most `budget` questions, and commits nothing while `frozen`.
  Effects Step(int64_t budget, bool frozen, Time now);
  void Trained(const ActivityTraining& training,
               const absl::StatusOr<internal::ActivityModel>& model, Time now);
  // Returns to the model before the last commit, or to none. Fails if none serves.
  absl::Status RollBack(Time now);
  // An operator's word on the challenger. Only one that has passed its probe can be approved.
  absl::Status Approve();
  absl::Status Reject(const std::string& why, Time now);

  // What sensors are to go by, and a number that changes whenever that does.
  internal::Knowledge knowledge() const;
  int64_t revision() const { return answers_.revision() + model_changes_; }
  v1::LearningStatus Describe() const;
  // All that is known of an activity of which `known` has the id, or the ends and the port.
  v1::Activity Recognise(const v1::Activity& known) const;
  const QuestionList& questions() const { return questions_; }

  // What must be stored.
  internal::LearnerState State() const;
  AnswerBook& answers() { return answers_; }

 private:
  const ActivityPool::Entry* FindInPool(const v1::Activity& activity) const;
  void AskAgainIfWanted(const ActivityPool::Entry& entry, Time now);
  void CountMistake(v1::Label label, bool model_alerts, Time now);
  void Judge(bool frozen, Time now);
  void EndProposal(v1::ProposalState state, const std::string& outcome, Time now);
  void StartTrainingIfDue(Time now);

  LearnerSettings settings_;
  internal::LearnerState state_;
  AnswerBook answers_;
  ActivityPool pool_;
  QuestionList questions_;
  ActivityScorer incumbent_;
  std::optional<ActivityProbe> probe_;
  bool training_ = false;
  bool awaits_approval_ = false;
  int64_t model_changes_ = 0;
  Effects effects_;
};

}  // namespace driftgate
