#include "lib/learn/answer_book.h"

#include <algorithm>

#include "lib/detect/wording.h"
#include "lib/flow/record.h"

namespace driftgate {
namespace {

// How an activity's flows from `earlier` to `now` differ from those of `usual`. Empty if they do
// not.
std::string ChangeOfCharacter(const v1::Activity& usual, const v1::Activity& earlier,
                              const v1::Activity& now) {
  const int64_t flows = now.flows() - earlier.flows();
  const int64_t bytes = now.bytes_up() - earlier.bytes_up();
  if (usual.flows() == 0 || flows <= 0) return "";
  // Other flows of the hour may water a few large ones down, but not by this much.
  const int64_t usual_bytes = usual.bytes_up() / usual.flows();
  if (bytes >= 1'000'000 && bytes / flows / 20 >= std::max<int64_t>(usual_bytes, 100)) {
    return fmt::format("its flows now send {} each, where they sent {}", ByteWords(bytes / flows),
                       ByteWords(usual_bytes));
  }
  const auto rate = [](int64_t count, const auto& from, const auto& until) {
    return static_cast<double>(count) /
           std::max(ToSeconds(FromProto(until) - FromProto(from)), 600.0);
  };
  if (flows >= 100 && rate(flows, earlier.last_seen(), now.last_seen()) >=
                          50 * rate(usual.flows(), usual.first_seen(), usual.last_seen()))
    return "its flows now come over fifty times as often";
  return "";
}

// Why a benign answer no longer holds, given an activity that it covers. Empty if it does.
std::string CauseToLapse(const internal::AnswerRecord& record,
                         const internal::ActivitySample& sample, const v1::Activity* earlier) {
  const v1::Activity& answered = record.answer().activity();
  if (IsHint(record) && sample.severity() >= v1::SEVERITY_LOW)
    return "a behaviour found it suspect";
  if (answered.id() == sample.activity().id())
    return ChangeOfCharacter(answered, earlier != nullptr ? *earlier : answered, sample.activity());
  // Another host's use of the same peer is compared with its own past, once it has one.
  if (earlier == nullptr || earlier->flows() < 20) return "";
  const std::string change = ChangeOfCharacter(*earlier, *earlier, sample.activity());
  return change.empty() ? "" : fmt::format("from {}, {}", sample.activity().host(), change);
}

bool NamesAttackersPeer(const v1::Answer& answer) {
  return answer.label() == v1::LABEL_ATTACK && answer.activity().has_peer();
}

}  // namespace

AnswerBook::AnswerBook(std::vector<internal::AnswerRecord> in_force, int64_t last_id)
    : last_id_(last_id) {
  for (internal::AnswerRecord& record : in_force) {
    const int64_t id = record.answer().id();
    Index(record.answer());
    records_[id] = std::move(record);
  }
}

void AnswerBook::Index(const v1::Answer& answer) {
  by_activity_[answer.activity().id()] = answer.id();
  if (NamesAttackersPeer(answer)) attack_peers_.insert(answer.activity().peer());
}

void AnswerBook::Unindex(const v1::Answer& answer) {
  by_activity_.erase(answer.activity().id());
  if (NamesAttackersPeer(answer)) attack_peers_.extract(answer.activity().peer());
}

const v1::Answer& AnswerBook::Add(v1::Answer answer, ActivityRows rows, const std::string& doubt) {
  internal::AnswerRecord record;
  if (const internal::AnswerRecord* earlier = About(answer.activity().id())) {
    const v1::Answer& before = earlier->answer();
    if (!IsKnown(answer.label()) && IsKnown(before.label())) return before;
    if (answer.label() == before.label() && answer.scope() < before.scope()) {
      answer.set_scope(before.scope());
      *answer.mutable_activity() = before.activity();
    }
    *record.mutable_votes() = earlier->votes();
    if (earlier->rows_size() > rows.size()) rows = earlier->rows();
  }
  // Two votes that agree settle it, so no more than the last two matter.
  if (record.votes_size() > 2) record.mutable_votes()->erase(record.votes().begin());
  if (IsKnown(answer.label())) {
    if (std::ranges::count(record.votes(), answer.label()) == 0)
      answer.set_why(record.votes().empty() ? doubt : "an earlier answer said otherwise");
    record.add_votes(answer.label());
  }
  *record.mutable_rows() = std::move(rows);
  *record.mutable_answer() = std::move(answer);
  return Keep(std::move(record));
}

const v1::Answer* AnswerBook::AddHint(v1::Answer answer, ActivityRows rows) {
  const internal::AnswerRecord* const earlier = About(answer.activity().id());
  if (earlier != nullptr && !(IsHint(*earlier) && earlier->answer().label() == v1::LABEL_BENIGN &&
                              answer.label() == v1::LABEL_ATTACK))
    return nullptr;
  internal::AnswerRecord record;
  *record.mutable_rows() = std::move(rows);
  *record.mutable_answer() = std::move(answer);
  return &Keep(std::move(record));
}

const v1::Answer& AnswerBook::Keep(internal::AnswerRecord record) {
  v1::Answer& answer = *record.mutable_answer();
  answer.set_id(++last_id_);
  answer.set_state(answer.why().empty() ? v1::ANSWER_STATE_IN_FORCE : v1::ANSWER_STATE_DOUBTED);
  if (const internal::AnswerRecord* earlier = About(answer.activity().id()))
    End(earlier->answer().id(), v1::ANSWER_STATE_REPLACED,
        fmt::format("answer {} took its place", last_id_));
  Index(answer);
  changed_.insert(last_id_);
  ++revision_;
  if (records_.size() >= kCapacity) {
    const auto oldest = std::ranges::min_element(records_, {}, [](const auto& entry) {
      const v1::Answer& held = entry.second.answer();
      return std::pair(held.scope() > v1::SCOPE_FLOW, held.label() == v1::LABEL_ATTACK);
    });
    End(oldest->first, v1::ANSWER_STATE_LAPSED, fmt::format("it was the oldest of {}", kCapacity));
  }
  return (records_[last_id_] = std::move(record)).answer();
}

std::optional<v1::Answer> AnswerBook::End(int64_t id, v1::AnswerState state,
                                          const std::string& why) {
  auto ended = records_.extract(id);
  if (ended.empty()) return std::nullopt;
  internal::AnswerRecord& record = ended_.emplace_back(std::move(ended.mapped()));
  Unindex(record.answer());
  changed_.erase(id);
  ++revision_;
  record.clear_rows();
  record.mutable_answer()->set_state(state);
  record.mutable_answer()->set_why(why);
  return record.answer();
}

void AnswerBook::WantQuestion(int64_t id, bool wanted) {
  records_.at(id).set_wants_question(wanted);
  changed_.insert(id);
}

void AnswerBook::Observe(const internal::ActivitySample& sample, const v1::Activity* earlier) {
  const internal::AnswerRecord* const own = About(sample.activity().id());
  const auto found = records_.find(own != nullptr ? own->answer().id() : sample.answer_id());
  if (found == records_.end()) return;
  v1::Answer& answer = *found->second.mutable_answer();
  // It was given for a lone flow, and this is the first that is seen of its activity.
  if (own != nullptr && answer.activity().flows() == 0) {
    Unindex(answer);
    *answer.mutable_activity() = sample.activity();
    Index(answer);
    changed_.insert(found->first);
    ++revision_;
  }
  const std::string change =
      answer.label() == v1::LABEL_ATTACK ? "" : CauseToLapse(found->second, sample, earlier);
  if (!change.empty()) {
    End(answer.id(), v1::ANSWER_STATE_LAPSED, change);
    return;
  }
  const int before = found->second.rows_size();
  AddRow(sample, *found->second.mutable_rows());
  if (found->second.rows_size() > before) changed_.insert(found->first);
}

const internal::AnswerRecord* AnswerBook::About(const std::string& activity_id) const {
  const auto found = by_activity_.find(activity_id);
  return found == by_activity_.end() ? nullptr : &records_.at(found->second);
}

std::vector<int64_t> AnswerBook::Where(const std::function<bool(const v1::Answer&)>& holds) const {
  std::vector<int64_t> ids;
  for (const auto& [id, record] : records_) {
    if (holds(record.answer())) ids.push_back(id);
  }
  return ids;
}

std::vector<internal::AnswerRecord> AnswerBook::TakeChanges() {
  std::vector<internal::AnswerRecord> changes = std::exchange(ended_, {});
  for (const int64_t id : std::exchange(changed_, {})) changes.push_back(records_.at(id));
  return changes;
}

}  // namespace driftgate
