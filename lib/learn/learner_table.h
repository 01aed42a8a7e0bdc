#pragma once

#include <cstdint>
#include <vector>

#include "driftgate/internal/learning.pb.h"

namespace SQLite {
class Database;
}

namespace driftgate {

// Answers, the activity learner's state and its proposals. See Store::Transact.
class LearnerTable {
 public:
  explicit LearnerTable(SQLite::Database& db) : db_(db) {}

  internal::LearnerState State() const;
  void PutState(const internal::LearnerState& state);
  // What sensors are to go by.
  internal::Knowledge Knowledge() const;
  void PutKnowledge(const internal::Knowledge& knowledge);

  std::vector<internal::AnswerRecord> InForce() const;
  // Of those that have ended, the latest 100,000 are kept.
  void PutAnswer(const internal::AnswerRecord& record);
  // The latest 10,000 are kept.
  void PutProposal(const v1::Proposal& proposal);

  // From the newest, with ids below `before`.
  std::vector<v1::Answer> ListAnswers(int64_t before, int limit) const;
  std::vector<v1::Proposal> ListProposals(int64_t before, int limit) const;

 private:
  SQLite::Database& db_;
};

}  // namespace driftgate
