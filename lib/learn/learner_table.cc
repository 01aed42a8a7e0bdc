#include "lib/learn/learner_table.h"

#include "lib/learn/answer_book.h"
#include "lib/store/sql.h"

namespace driftgate {
namespace {

constexpr int64_t kEndedAnswersKept = 100'000;
constexpr int64_t kActivityProposalsKept = 10'000;

template <typename Message>
Message Stored(const SQLite::Database& db, const std::string& name) {
  return Query(db, "SELECT message FROM checkpoints WHERE name = ?", name)
      .One<Message>()
      .value_or(Message());
}

}  // namespace

internal::LearnerState LearnerTable::State() const {
  return Stored<internal::LearnerState>(db_, "learner");
}

void LearnerTable::PutState(const internal::LearnerState& state) {
  Query(db_, "REPLACE INTO checkpoints VALUES ('learner', ?)", state).exec();
}

internal::Knowledge LearnerTable::Knowledge() const {
  return Stored<internal::Knowledge>(db_, "knowledge");
}

void LearnerTable::PutKnowledge(const internal::Knowledge& knowledge) {
  Query(db_, "REPLACE INTO checkpoints VALUES ('knowledge', ?)", knowledge).exec();
}

std::vector<internal::AnswerRecord> LearnerTable::InForce() const {
  return Query(db_, "SELECT record FROM answers WHERE in_force").All<internal::AnswerRecord>();
}

void LearnerTable::PutAnswer(const internal::AnswerRecord& record) {
  const v1::Answer& answer = record.answer();
  Query(db_, "REPLACE INTO answers VALUES (?, ?, ?)", answer.id(), IsInForce(answer), record)
      .exec();
  Query(db_, "DELETE FROM answers WHERE id <= ? AND NOT in_force", answer.id() - kEndedAnswersKept)
      .exec();
}

void LearnerTable::PutProposal(const v1::Proposal& proposal) {
  Query(db_, "REPLACE INTO activity_proposals VALUES (?, ?)", proposal.id(), proposal).exec();
  KeepNewest(db_, "activity_proposals", "id", kActivityProposalsKept);
}

std::vector<v1::Answer> LearnerTable::ListAnswers(int64_t before, int limit) const {
  std::vector<v1::Answer> answers;
  for (Query query(db_, "SELECT record FROM answers WHERE id < ? ORDER BY id DESC LIMIT ?", before,
                   limit);
       query.executeStep();)
    answers.push_back(query.Parse<internal::AnswerRecord>(0).answer());
  return answers;
}

std::vector<v1::Proposal> LearnerTable::ListProposals(int64_t before, int limit) const {
  return Query(db_, "SELECT proposal FROM activity_proposals WHERE id < ? ORDER BY id DESC LIMIT ?",
               before, limit)
      .All<v1::Proposal>();
}

}  // namespace driftgate
