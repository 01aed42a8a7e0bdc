#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "lib/learn/pool.h"

namespace driftgate {

inline bool IsInForce(const v1::Answer& answer) {
  return answer.state() == v1::ANSWER_STATE_IN_FORCE || answer.state() == v1::ANSWER_STATE_DOUBTED;
}

// The answers that are in force, one for each activity.
class AnswerBook {
 public:
  // Beyond this, the oldest benign answer lapses. Their rulings must fit one message to a sensor.
  static constexpr size_t kCapacity = 20'000;

  AnswerBook(std::vector<internal::AnswerRecord> in_force, int64_t last_id);

  // Gives `answer` its id and state, and lets it replace any about the same activity. `doubt` says
  // what speaks against it, if anything does; one that a second answer bears out is not doubted.
  const v1::Answer& Add(v1::Answer answer, ActivityRows rows, const std::string& doubt);
  // Returns it as it has ended, or nothing if it was not in force.
  std::optional<v1::Answer> End(int64_t id, v1::AnswerState state, const std::string& why);
  // A later sample of an answered activity adds to its rows, or lets a benign answer lapse.
  void Observe(const internal::ActivitySample& sample);

  // Null if there is none.
  const internal::AnswerRecord* About(const std::string& activity_id) const;
  // By id.
  const std::map<int64_t, internal::AnswerRecord>& records() const { return records_; }
  int64_t last_id() const { return last_id_; }
  // Rises whenever the rulings change.
  int64_t revision() const { return revision_; }

  // The records that have changed since MarkStored, ended ones included.
  std::vector<internal::AnswerRecord> Changes() const;
  void MarkStored();

 private:
  std::map<int64_t, internal::AnswerRecord> records_;
  std::map<std::string, int64_t> by_activity_;
  int64_t last_id_;
  int64_t revision_ = 0;
  std::set<int64_t> changed_;
  std::vector<internal::AnswerRecord> ended_;
};

}  // namespace driftgate
