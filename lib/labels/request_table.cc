#include "lib/labels/request_table.h"

#include <algorithm>
#include <set>

#include "lib/flow/window.h"
#include "lib/store/sql.h"

namespace driftgate {
namespace {

constexpr std::string_view kIsStanding = "(proposal_id = 0 AND round <= 0)";
// The latest label that was given for the request's very flow; see IsAnswer.
constexpr std::string_view kAnswerOfRequest =
    "(SELECT max(sequence) FROM labels WHERE flow_id = r.flow_id AND source IN (1, 2))";

template <typename Bound>
RequestCounts CountRequests(const SQLite::Database& db, std::string_view condition, Bound bound) {
  Query query(db,
              fmt::format("SELECT count(*), sum({}), sum(purpose = ?2), sum(purpose = ?3) "
                          "FROM label_requests WHERE {} AND NOT is_free",
                          kIsStanding, condition),
              bound, v1::PURPOSE_PROBE, v1::PURPOSE_HEALTH);
  query.executeStep();
  return {query.Integer(0), query.Integer(1), query.Integer(2), query.Integer(3)};
}

}  // namespace

void RequestTable::Add(const Draw& draw, const std::string& flow_id, int64_t window, Time now) {
  const bool answered =
      draw.round != kActivityRound &&
      Query(db_,
            fmt::format("SELECT label FROM (SELECT ? AS flow_id) AS r JOIN labels ON sequence = {}",
                        kAnswerOfRequest),
            flow_id)
              .OneInteger() != v1::LABEL_UNSPECIFIED;
  const bool pending = IsOpen(flow_id);
  Query(db_, "INSERT INTO label_requests VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", flow_id,
        draw.proposal_id, draw.purpose, draw.round, now, window, !answered, answered || pending,
        SteadyTime(db_, now))
      .exec();
}

void RequestTable::Withdraw(int64_t proposal_id, std::optional<int64_t> round) {
  Query(db_,
        "UPDATE label_requests INDEXED BY open_requests SET is_open = 0 "
        "WHERE is_open AND proposal_id = ? AND (NOT ? OR round = ?)",
        proposal_id, round.has_value(), round.value_or(0))
      .exec();
  Query(db_, "DELETE FROM contested_samples WHERE proposal_id = ?", proposal_id).exec();
}

void RequestTable::WithdrawActivity(const std::string& flow_id) {
  Query(db_, "UPDATE label_requests SET is_open = 0 WHERE flow_id = ? AND round = ?", flow_id,
        kActivityRound)
      .exec();
}

void RequestTable::Lapse(Time time) {
  Query(db_,
        fmt::format("UPDATE label_requests INDEXED BY open_requests SET is_open = 0 "
                    "WHERE is_open AND {} AND steady_time < ?",
                    kIsStanding),
        SteadyTime(db_, time))
      .exec();
}

void RequestTable::Prune(Time before, int64_t open_proposal, int64_t on_probation) {
  std::set<std::string> flow_ids;
  for (Query removed(db_, R"sql(
           DELETE FROM label_requests AS r
           WHERE steady_time < ? AND NOT is_open AND (proposal_id = 0 OR proposal_id NOT IN (?, ?))
             AND NOT EXISTS (SELECT 1 FROM labels WHERE flow_id = r.flow_id)
           RETURNING flow_id)sql",
                     SteadyTime(db_, before), open_proposal, on_probation);
       removed.executeStep();) {
    flow_ids.insert(removed.Text(0));
  }
  for (const std::string& flow_id : flow_ids) {
    Query(db_,
          "DELETE FROM flows WHERE flow_id = ?1 "
          "AND NOT EXISTS (SELECT 1 FROM label_requests WHERE flow_id = ?1)",
          flow_id)
        .exec();
  }
}

bool RequestTable::IsOpen(const std::string& flow_id) const {
  return Query(db_, "SELECT 1 FROM label_requests WHERE flow_id = ? AND is_open", flow_id)
      .executeStep();
}

bool RequestTable::WasRequested(const std::string& flow_id) const {
  return Query(db_, "SELECT 1 FROM label_requests WHERE flow_id = ?", flow_id).executeStep();
}

bool RequestTable::IsIn(const Draw& draw, const std::string& flow_id) const {
  return Query(db_,
               "SELECT 1 FROM label_requests WHERE flow_id = ? AND proposal_id = ? AND purpose = ? "
               "AND round = ?",
               flow_id, draw.proposal_id, draw.purpose, draw.round)
      .executeStep();
}

bool RequestTable::IsInProbe(int64_t proposal_id, const std::string& flow_id) const {
  return Query(db_,
               "SELECT 1 FROM label_requests WHERE flow_id = ? AND ? IN (0, proposal_id) AND "
               "purpose = ?",
               flow_id, proposal_id, v1::PURPOSE_PROBE)
      .executeStep();
}

DrawProgress RequestTable::Progress(const Draw& draw) const {
  Query query(
      db_,
      fmt::format("SELECT count(*), sum(NOT is_open AND {} NOT NULL) FROM label_requests AS r "
                  "WHERE proposal_id = ? AND purpose = ? AND round = ?",
                  kAnswerOfRequest),
      draw.proposal_id, draw.purpose, draw.round);
  query.executeStep();
  return {static_cast<int>(query.Integer(0)), static_cast<int>(query.Integer(1))};
}

Evidence RequestTable::Answers(const Draw& draw, std::optional<int> lapsed) const {
  Query query(
      db_,
      fmt::format("SELECT flow, label, source FROM label_requests AS r JOIN flows USING (flow_id) "
                  "LEFT JOIN labels ON NOT is_open AND sequence = {} "
                  "WHERE proposal_id = ? AND purpose = ? AND round = ? ORDER BY id",
                  kAnswerOfRequest),
      draw.proposal_id, draw.purpose, draw.round);
  Evidence rows;
  while (query.executeStep()) {
    if (query.isColumnNull(1) && !lapsed) continue;
    if (query.isColumnNull(1) && std::ssize(rows) >= *lapsed) break;
    internal::EvidenceRow& row = rows.emplace_back(ToEvidence(query.Parse<v1::ScoredFlow>(0)));
    const auto label = static_cast<v1::Label>(query.Integer(1));
    row.set_label(IsKnown(label) ? label : v1::LABEL_UNSURE);
    row.set_source(static_cast<v1::LabelSource>(query.Integer(2)));
  }
  return rows;
}

Evidence RequestTable::Latest(int limit) const {
  Query query(db_,
              "SELECT flow FROM label_requests JOIN flows USING (flow_id) "
              "WHERE has_features ORDER BY id DESC LIMIT ?",
              limit);
  Evidence rows;
  while (query.executeStep()) rows.push_back(ToEvidence(query.Parse<v1::ScoredFlow>(0)));
  return rows;
}

std::vector<OpenRequest> RequestTable::ListOpen(v1::Purpose purpose, RequestCursor after, int limit,
                                                int64_t proposal_id) const {
  Query query(db_, R"sql(
      SELECT flow, purpose, id, proposal_id, create_time
      FROM label_requests AS r JOIN flows USING (flow_id)
      WHERE is_open AND ?1 IN (0, purpose) AND ?5 IN (0, proposal_id) AND (purpose, id) > (?2, ?3)
        AND NOT EXISTS (SELECT 1 FROM label_requests WHERE flow_id = r.flow_id AND is_open
          AND ?1 IN (0, purpose) AND ?5 IN (0, proposal_id) AND (purpose, id) < (r.purpose, r.id))
      ORDER BY purpose, id LIMIT ?4)sql",
              purpose, after.purpose, after.id, limit, proposal_id);
  std::vector<OpenRequest> requests;
  while (query.executeStep()) {
    auto scored = query.Parse<v1::ScoredFlow>(0);
    v1::LabelRequest request;
    request.set_flow_id(scored.verdict().flow_id());
    request.set_purpose(static_cast<v1::Purpose>(query.Integer(1)));
    *request.mutable_flow() = std::move(*scored.mutable_flow());
    request.mutable_flow()->clear_label();
    request.set_proposal_id(query.Integer(3));
    *request.mutable_create_time() = ToProto(Time(Duration(query.Integer(4))));
    requests.push_back({{query.Integer(1), query.Integer(2)}, std::move(request)});
  }
  return requests;
}

bool RequestTable::LastBeforeIsUnanswered(Time time) const {
  Query query(db_,
              "SELECT is_open OR NOT EXISTS (SELECT 1 FROM labels WHERE flow_id = r.flow_id) "
              "FROM label_requests AS r WHERE steady_time < ? ORDER BY steady_time DESC LIMIT 1",
              SteadyTime(db_, time));
  return query.executeStep() && query.Integer(0) != 0;
}

int64_t RequestTable::CountOpen() const {
  return Query(db_,
               "SELECT count(DISTINCT flow_id) FROM label_requests INDEXED BY open_requests WHERE "
               "is_open")
      .OneInteger();
}

int64_t RequestTable::CountOpenStanding() const {
  return Query(db_, fmt::format("SELECT count(*) FROM label_requests INDEXED BY open_requests "
                                "WHERE is_open AND {}",
                                kIsStanding))
      .OneInteger();
}

RequestCounts RequestTable::CountAfter(Time time) const {
  return CountRequests(db_, "steady_time > ?1", SteadyTime(db_, time));
}

RequestCounts RequestTable::CountFromWindow(int64_t window) const {
  return CountRequests(db_, "create_window >= ?1", window);
}

int64_t RequestTable::LastStandingWindow() const {
  return Query(db_,
               "SELECT max(create_window) FROM label_requests WHERE proposal_id = 0 AND purpose = "
               "? AND round = 0",
               v1::PURPOSE_TRAINING)
      .OneInteger();
}

std::vector<std::pair<std::string, v1::Label>> RequestTable::InputLabels(
    int64_t window, bool also_unlabelled) const {
  Query query(
      db_,
      "SELECT flow_id, input_label FROM label_requests INDEXED BY open_requests JOIN flows USING "
      "(flow_id) "
      "WHERE is_open AND create_window <= ? AND (input_label != 0 OR ?) ORDER BY purpose, id",
      window, also_unlabelled);
  std::vector<std::pair<std::string, v1::Label>> labels;
  while (query.executeStep())
    labels.emplace_back(query.Text(0), static_cast<v1::Label>(query.Integer(1)));
  return labels;
}

void RequestTable::AddContested(int64_t proposal_id, bool challenger_only, int64_t window,
                                const internal::Sample& sample) {
  Query(db_, "INSERT INTO contested_samples VALUES (NULL, ?, ?, ?, ?, ?, 0, ?)", proposal_id,
        challenger_only, window, sample.population(), sample.flows_size(), sample)
      .exec();
}

bool RequestTable::ContestedRanOut(int64_t proposal_id, bool challenger_only) const {
  return Query(db_,
               "SELECT 1 FROM contested_samples "
               "WHERE proposal_id = ? AND challenger_only = ? AND taken >= size AND size < "
               "population",
               proposal_id, challenger_only)
      .executeStep();
}

std::optional<v1::ScoredFlow> RequestTable::TakeContested(int64_t proposal_id, bool challenger_only,
                                                          Random& random) {
  std::vector<int64_t> ids;
  std::vector<int64_t> ends;
  for (Query query(db_,
                   "SELECT id, population - taken FROM contested_samples "
                   "WHERE proposal_id = ? AND challenger_only = ? AND taken < size ORDER BY id",
                   proposal_id, challenger_only);
       query.executeStep();) {
    ids.push_back(query.Integer(0));
    ends.push_back((ends.empty() ? 0 : ends.back()) + std::max<int64_t>(1, query.Integer(1)));
  }
  if (ids.empty()) return std::nullopt;
  const int64_t id =
      ids[std::ranges::upper_bound(ends, static_cast<int64_t>(random.Below(ends.back()))) -
          ends.begin()];

  Query taken(
      db_,
      "UPDATE contested_samples SET taken = taken + 1 WHERE id = ? RETURNING sample, taken - 1",
      id);
  taken.executeStep();
  const auto sample = taken.Parse<internal::Sample>(0);
  if (taken.Integer(1) >= sample.flows_size()) throw DamagedRecord("a contested sample is short");
  return sample.flows(static_cast<int>(taken.Integer(1)));
}

}  // namespace driftgate
