#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "lib/learn/pool.h"

namespace driftgate {

inline bool IsInForce(const v1::Answer& answer) {
  return answer.state() == v1::ANSWER_STATE_IN_FORCE || answer.state() == v1::ANSWER_STATE_DOUBTED;
}

// Whether it rests on a flow's label that nobody was asked for. Such a label casts no vote.
inline bool IsHint(const internal::AnswerRecord& record) {
  return record.votes().empty() && record.answer().label() != v1::LABEL_UNSURE;
}

// The answers that are in force, one for each activity.
class AnswerBook {
 public:
  // Beyond this the oldest answer lapses: first those for one flow, then benign ones. Their rulings
  // must fit one message to a sensor.
  static constexpr size_t kCapacity = 10'000;

  AnswerBook(std::vector<internal::AnswerRecord> in_force, int64_t last_id);

  // Gives `answer` its id and state, and lets it replace any about the same activity. `doubt` says
  // what speaks against it, if anything does; one that a second answer bears out is not doubted.
  // An unsure answer replaces no other, and one that agrees narrows none.
  const v1::Answer& Add(v1::Answer answer, ActivityRows rows, const std::string& doubt);
  // Null if the activity has an answer, unless this is an attack and that a benign hint.
  const v1::Answer* AddHint(v1::Answer answer, ActivityRows rows);
  // Returns it as it has ended, or nothing if it was not in force.
  std::optional<v1::Answer> End(int64_t id, v1::AnswerState state, const std::string& why);
  // Sets AnswerRecord.wants_question.
  void WantQuestion(int64_t id, bool wanted);
  // A later sample of an answered activity adds to its rows, or lets a benign answer lapse.
  // `earlier` is the sample before, or null.
  void Observe(const internal::ActivitySample& sample, const v1::Activity* earlier);

  // Null if there is none.
  const internal::AnswerRecord* About(const std::string& activity_id) const;
  // Whether the activity has an answer of its own, or falls under a wider one.
  bool Covers(const internal::ActivitySample& sample) const {
    return by_activity_.contains(sample.activity().id()) || records_.contains(sample.answer_id());
  }
  // Whether it goes to an outside peer with which another activity was called an attack.
  bool SharesAttackersPeer(const v1::Activity& activity) const {
    return activity.direction() == "outbound" && attack_peers_.contains(activity.peer());
  }
  // The ids of those that meet a condition.
  std::vector<int64_t> Where(const std::function<bool(const v1::Answer&)>& holds) const;
  // By id.
  const std::map<int64_t, internal::AnswerRecord>& records() const { return records_; }
  int64_t last_id() const { return last_id_; }
  // Rises whenever the rulings change.
  int64_t revision() const { return revision_; }

  // The records that have changed since the last call, ended ones included.
  std::vector<internal::AnswerRecord> TakeChanges();

 private:
  const v1::Answer& Keep(internal::AnswerRecord record);
  void Index(const v1::Answer& answer);
  void Unindex(const v1::Answer& answer);

  std::map<int64_t, internal::AnswerRecord> records_;
  std::map<std::string, int64_t> by_activity_;
  std::multiset<std::string> attack_peers_;
  int64_t last_id_;
  int64_t revision_ = 0;
  std::set<int64_t> changed_;
  std::vector<internal::AnswerRecord> ended_;
};

}  // namespace driftgate
