#include "lib/labels/label_table.h"

#include <algorithm>

#include "lib/flow/window.h"
#include "lib/labels/opinions.h"
#include "lib/labels/request_table.h"
#include "lib/store/sql.h"

namespace driftgate {
namespace {

// From a row of flow, label, source and rule.
internal::EvidenceRow LabelledRow(Query& query) {
  internal::EvidenceRow row = ToEvidence(query.Parse<v1::ScoredFlow>(0));
  row.set_label(static_cast<v1::Label>(query.Integer(1)));
  row.set_source(static_cast<v1::LabelSource>(query.Integer(2)));
  row.set_rule_id(query.Integer(3));
  return row;
}

// From a row that begins with label, source, author and time.
void ReadLabel(Query& query, v1::FlowEntry& entry) {
  entry.set_label(static_cast<v1::Label>(query.Integer(0)));
  entry.set_label_source(static_cast<v1::LabelSource>(query.Integer(1)));
  entry.set_author(query.Text(2));
  *entry.mutable_label_time() = ToProto(Time(Duration(query.Integer(3))));
}

}  // namespace

void LabelTable::KeepFlow(v1::ScoredFlow flow) {
  AddCommunityId(*flow.mutable_flow());
  Query(db_,
        "INSERT OR IGNORE INTO flows (flow_id, source_id, community_id, input_label, flow, "
        "has_features) VALUES (?, ?, ?, ?, ?, ?)",
        flow.verdict().flow_id(), flow.flow().source_id(), flow.flow().community_id(),
        flow.flow().label(), flow, KeptFlow{flow}.has_features())
      .exec();
}

bool LabelTable::IsKept(const std::string& flow_id) const {
  return Query(db_, "SELECT 1 FROM flows WHERE flow_id = ?", flow_id).executeStep();
}

std::vector<v1::ScoredFlow> LabelTable::FindKept(const std::string& id) const {
  return Query(db_,
               "SELECT flow FROM flows WHERE flow_id = ?1 OR source_id = ?1 OR community_id = ?1 "
               "ORDER BY rowid DESC LIMIT 1000",
               id)
      .All<v1::ScoredFlow>();
}

std::vector<KeptFlow> LabelTable::AllKept() const {
  Query query(db_,
              "SELECT flow, spare_features, (SELECT label FROM labels WHERE flow_id = f.flow_id "
              "ORDER BY sequence DESC LIMIT 1) FROM flows AS f ORDER BY rowid");
  std::vector<KeptFlow> flows;
  while (query.executeStep()) {
    flows.push_back({query.Parse<v1::ScoredFlow>(0), query.Parse<google::protobuf::Struct>(1),
                     static_cast<v1::Label>(query.Integer(2))});
  }
  return flows;
}

void LabelTable::Rewrite(const KeptFlow& flow) {
  Query(db_, "UPDATE flows SET flow = ?, has_features = ?, spare_features = ? WHERE flow_id = ?",
        flow.scored, flow.has_features(), flow.spare, flow.scored.verdict().flow_id())
      .exec();
}

bool LabelTable::Add(const std::string& flow_id, v1::Label label, const LabelOrigin& origin) {
  Query present(db_, "SELECT label, source, rule_id, scope FROM current_labels WHERE flow_id = ?",
                flow_id);
  if (present.executeStep()) {
    const bool retracted = present.Integer(0) == v1::LABEL_UNSPECIFIED;
    const bool was_answer = IsAnswer(static_cast<v1::LabelSource>(present.Integer(1)));
    const auto is_news = [&] {
      if (retracted || !IsAnswer(origin.source)) return false;
      return !was_answer || RequestTable(db_).IsOpen(flow_id) ||
             (origin.scope > v1::SCOPE_FLOW && origin.scope != present.Integer(3)) ||
             (origin.source == v1::LABEL_SOURCE_ANALYST &&
              ChangesOpinion(db_, flow_id, origin.author, label));
    };
    if (present.Integer(0) == label && !is_news()) return false;
    const bool by_rule = origin.rule_id != 0 && label != v1::LABEL_UNSPECIFIED;
    if (by_rule && !(retracted && present.Integer(2) != 0)) return false;
  } else if (label == v1::LABEL_UNSPECIFIED) {
    return false;
  }
  Query(db_, "INSERT INTO labels VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", flow_id, label,
        origin.source, origin.author, origin.time, origin.rule_id, SteadyTime(db_, origin.time),
        origin.scope)
      .exec();
  if (IsAnswer(origin.source) && label != v1::LABEL_UNSPECIFIED) {
    Query(db_, "UPDATE label_requests SET is_open = 0 WHERE flow_id = ?", flow_id).exec();
  }
  return true;
}

void LabelTable::Describe(v1::FlowEntry& entry) const {
  Query query(
      db_,
      "SELECT label, source, author, time FROM current_labels WHERE flow_id = ? AND label != 0",
      entry.verdict().flow_id());
  if (query.executeStep()) ReadLabel(query, entry);
}

std::vector<std::string> LabelTable::LabelledBy(int64_t rule_id) const {
  Query query(db_, "SELECT flow_id FROM current_labels WHERE rule_id = ? AND label != 0", rule_id);
  std::vector<std::string> flow_ids;
  while (query.executeStep()) flow_ids.push_back(query.Text(0));
  return flow_ids;
}

void LabelTable::PruneRuleLabels(int64_t rule_id, int64_t count) {
  std::vector<std::string> flow_ids;
  for (Query old(db_, R"sql(
           SELECT flow_id FROM (SELECT flow_id, sequence FROM labels WHERE rule_id = ?
                                ORDER BY steady_time DESC, sequence DESC LIMIT -1 OFFSET ?) AS l
           WHERE NOT EXISTS (SELECT 1 FROM labels WHERE flow_id = l.flow_id AND sequence != l.sequence)
             AND NOT EXISTS (SELECT 1 FROM label_requests WHERE flow_id = l.flow_id)
             AND NOT EXISTS (SELECT 1 FROM model_flows WHERE flow_id = l.flow_id))sql",
                 rule_id, count);
       old.executeStep();) {
    flow_ids.push_back(old.Text(0));
  }
  for (const std::string& flow_id : flow_ids) {
    Query(db_, "DELETE FROM labels WHERE flow_id = ?", flow_id).exec();
    Query(db_, "DELETE FROM flows WHERE flow_id = ?", flow_id).exec();
    Query(db_, "UPDATE label_count SET flows = flows - 1").exec();
  }
}

int64_t LabelTable::CountLabelled() const {
  return Query(db_, "SELECT flows FROM label_count").OneInteger();
}

int64_t LabelTable::CountByRuleAfter(int64_t rule_id, Time time) const {
  return Query(db_, "SELECT count(*) FROM labels WHERE rule_id = ? AND steady_time > ?", rule_id,
               SteadyTime(db_, time))
      .OneInteger();
}

std::pair<int64_t, Time> LabelTable::AnswersAfter(Time time) const {
  Query query(db_,
              "SELECT count(*), min(steady_time) - wall_offset FROM labels, clock "
              "WHERE rule_id = 0 AND steady_time > ? AND source = ?",
              SteadyTime(db_, time), v1::LABEL_SOURCE_ANALYST);
  query.executeStep();
  return {query.Integer(0), Time(Duration(query.Integer(1)))};
}

int64_t LabelTable::LastSequence() const {
  return Query(db_, "SELECT max(sequence) FROM labels").OneInteger();
}

bool LabelTable::AnyOtherAnalystAfter(const std::string& analyst, Time time) const {
  return Query(db_,
               "SELECT 1 FROM labels WHERE source = ? AND rule_id = 0 AND steady_time > ? "
               "AND author != ?",
               v1::LABEL_SOURCE_ANALYST, SteadyTime(db_, time), analyst)
      .executeStep();
}

std::vector<GivenLabel> LabelTable::Given(int64_t after, int limit) const {
  Query query(db_,
              "SELECT sequence, flow, label, source, author, time, rule_id, scope FROM labels "
              "JOIN flows USING (flow_id) WHERE sequence > ? ORDER BY sequence LIMIT ?",
              after, limit);
  std::vector<GivenLabel> given;
  while (query.executeStep()) {
    given.push_back({query.Integer(0),
                     query.Parse<v1::ScoredFlow>(1),
                     static_cast<v1::Label>(query.Integer(2)),
                     {static_cast<v1::LabelSource>(query.Integer(3)), query.Text(4),
                      Time(Duration(query.Integer(5))), query.Integer(6),
                      static_cast<v1::Scope>(query.Integer(7))}});
  }
  return given;
}

std::vector<std::pair<int64_t, v1::FlowEntry>> LabelTable::List(int64_t after, int limit) const {
  Query query(db_,
              "SELECT label, source, author, time, flow, sequence FROM current_labels JOIN flows "
              "USING (flow_id) "
              "WHERE sequence > ? AND label != 0 ORDER BY sequence LIMIT ?",
              after, limit);
  std::vector<std::pair<int64_t, v1::FlowEntry>> entries;
  while (query.executeStep()) {
    ReadLabel(
        query,
        entries.emplace_back(query.Integer(5), ToEntry(query.Parse<v1::ScoredFlow>(4))).second);
  }
  return entries;
}

Evidence LabelTable::After(int64_t sequence, int limit) const {
  Query query(db_,
              "SELECT flow, label, source, rule_id FROM current_labels JOIN flows USING (flow_id) "
              "WHERE sequence > ? AND has_features ORDER BY sequence DESC LIMIT ?",
              sequence, limit);
  Evidence rows;
  while (query.executeStep()) rows.push_back(LabelledRow(query));
  return rows;
}

// `age` ranks a label among those of its kind, from the newest. `lot` ranks it by flow id: an
// imported flow's id is a hash, so the lowest are a uniform sample.
Evidence LabelTable::Latest(int limit, bool also_featureless) const {
  Query query(db_, R"sql(
      WITH aged AS (
        SELECT *, row_number() OVER (PARTITION BY label = 0, rule_id, iif(source = ?3, label, 0)
                                     ORDER BY sequence DESC) AS age,
                  row_number() OVER (PARTITION BY label, source ORDER BY flow_id) AS lot
        FROM current_labels WHERE ?4 OR flow_id NOT IN (SELECT flow_id FROM flows WHERE NOT has_features))
      SELECT flow, label, source, rule_id FROM aged JOIN flows USING (flow_id)
      WHERE label = 0 OR age <= CASE WHEN rule_id != 0 THEN ?2 WHEN source = ?3 THEN ?1 / 4 ELSE ?1 END
        OR (source = ?3 AND lot <= ?1 / 2)
      ORDER BY sequence DESC)sql",
              limit, kFlowsPerRule, v1::LABEL_SOURCE_IMPORT, also_featureless);
  Evidence rows;
  for (int bulk = 0; query.executeStep();) {
    const bool is_bulk = query.Integer(3) != 0 && query.Integer(1) != v1::LABEL_UNSPECIFIED;
    if (!is_bulk || bulk++ < limit / 2) rows.push_back(LabelledRow(query));
  }
  std::ranges::reverse(rows);
  return rows;
}

bool LabelTable::AnyVolunteeredAfter(Time time) const {
  return Query(db_,
               "SELECT 1 FROM labels AS l WHERE steady_time >= ? AND source != ? "
               "AND NOT EXISTS (SELECT 1 FROM label_requests WHERE flow_id = l.flow_id)",
               SteadyTime(db_, time), v1::LABEL_SOURCE_IMPORT)
      .executeStep();
}

void LabelTable::NoteTraining(const VersionedModel& model) {
  for (const internal::EvidenceRow& row : model.model->bundle().training()) {
    if (row.flow_id().empty()) continue;
    Query(db_,
          "INSERT OR IGNORE INTO model_flows SELECT flow_id, ?, ? FROM flows WHERE flow_id = ?",
          model.version, row.rule_id(), row.flow_id())
        .exec();
  }
}

void LabelTable::ForgetTraining(int64_t version) {
  Query(db_, "DELETE FROM model_flows WHERE version = ?", version).exec();
}

std::vector<int64_t> LabelTable::ModelsTrainedOn(const std::string& flow_id) const {
  return Query(db_, "SELECT version FROM model_flows WHERE flow_id = ? ORDER BY version", flow_id)
      .AllIntegers();
}

std::vector<int64_t> LabelTable::ModelsTrainedOnRule(int64_t rule_id) const {
  return Query(db_,
               "SELECT DISTINCT version FROM model_flows WHERE rule_id = ?1 "
               "AND flow_id IN (SELECT flow_id FROM labels WHERE rule_id = ?1) ORDER BY version",
               rule_id)
      .AllIntegers();
}

}  // namespace driftgate
