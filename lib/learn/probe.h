#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_set.h>

#include "lib/detect/knowledge.h"
#include "lib/learn/answer_book.h"
#include "lib/learn/options.h"

namespace driftgate {

// Decides between the activity model and a challenger. It is the contested probe of lib/gate, one
// level up: an analyst pays for each activity, so it counts activities, and one flood is one vote.
//
// It watches later traffic for activities that have no answer, that neither model trained on, and
// on which only one of the two alerts. It then draws from those uniformly. If it can ask about all
// of them it is a census, and its result is exact for that period.
class ActivityProbe {
 public:
  // What was watched before a restart is watched again.
  ActivityProbe(internal::Challenge challenge, const ActivityScorer& incumbent);

  // Why the challenger must not serve whatever a probe would say. Empty if nothing forbids it.
  std::string Veto(const AnswerBook& answers) const;

  // `entry` has just been sampled, and has no answer.
  void Watch(const ActivityPool::Entry& entry, Time now);
  // Once activities have been contested for a while, draws those to ask about. Otherwise none.
  std::vector<internal::Question> Draw(const LearnerSettings& settings, Time now);
  // Takes the label of an activity that is contested, if it is.
  void Label(const std::string& activity_id, v1::Label label);
  // Nothing while labels are missing, unless they will not come.
  std::optional<v1::Decision> Decide(const LearnerSettings& settings, bool is_over) const;

  void Approve() { challenge_.set_approved(true); }

  bool has_contested() const {
    return is_drawn() || !contested_[0].empty() || !contested_[1].empty();
  }
  bool is_drawn() const { return !challenge_.drawn().empty(); }
  const internal::Challenge& challenge() const { return challenge_; }
  const ActivityScorer& challenger() const { return challenger_; }

 private:
  // What the probe's answers say of a day's false findings. Empty if they are within the budget.
  std::string VetoOnFalseFindings(const LearnerSettings& settings) const;

  internal::Challenge challenge_;
  ActivityScorer incumbent_;
  ActivityScorer challenger_;
  absl::flat_hash_set<uint64_t> compared_;
  // By id: those that only the incumbent alerts on, and those that only the challenger does.
  std::array<std::map<std::string, internal::Question>, 2> contested_;
  // Of those, the ones that were answered for another reason before the draw.
  std::map<std::string, v1::Label> answered_;
  std::optional<Time> first_contested_;
  // By the traffic's own clock, which runs faster when a recording is sent.
  Time first_contested_traffic_;
  Time latest_traffic_;
  bool overflowed_ = false;
};

}  // namespace driftgate
