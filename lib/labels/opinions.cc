#include "lib/labels/opinions.h"

#include <algorithm>

#include "driftgate/v1/flow.pb.h"
#include "lib/store/sql.h"

namespace driftgate {
namespace {

// Every open console asks every few seconds, so the search is bounded.
constexpr int kAnswersCompared = 2000;
constexpr size_t kMostDisagreements = 20;

// `flow_ids` selects flows by one parameter, `number`.
void CountByAnalyst(const SQLite::Database& db, std::string_view flow_ids, int64_t number,
                    google::protobuf::RepeatedPtrField<v1::Contributor>& contributors) {
  Query query(db,
              fmt::format("SELECT author, count(*) FROM current_labels WHERE flow_id IN ({}) "
                          "AND +source = ? AND label != 0 GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 100",
                          flow_ids),
              number, v1::LABEL_SOURCE_ANALYST);
  while (query.executeStep()) {
    v1::Contributor& contributor = *contributors.Add();
    contributor.set_analyst(query.Text(0));
    contributor.set_answers(query.Integer(1));
  }
}

}  // namespace

std::vector<v1::Opinion> OpinionsOn(const SQLite::Database& db, const std::string& flow_id) {
  Query query(db,
              "SELECT author, label, time FROM labels WHERE flow_id = ? AND +source = ? "
              "ORDER BY sequence DESC",
              flow_id, v1::LABEL_SOURCE_ANALYST);
  std::vector<v1::Opinion> opinions;
  while (query.executeStep() && query.Integer(1) != v1::LABEL_UNSPECIFIED) {
    if (std::ranges::count(opinions, query.Text(0), &v1::Opinion::analyst) > 0) continue;
    v1::Opinion& opinion = opinions.emplace_back();
    opinion.set_analyst(query.Text(0));
    opinion.set_label(static_cast<v1::Label>(query.Integer(1)));
    *opinion.mutable_time() = ToProto(Time(Duration(query.Integer(2))));
  }
  return opinions;
}

bool ChangesOpinion(const SQLite::Database& db, const std::string& flow_id,
                    const std::string& analyst, v1::Label label) {
  return std::ranges::any_of(OpinionsOn(db, flow_id), [&](const v1::Opinion& opinion) {
    return opinion.analyst() == analyst && opinion.label() != label;
  });
}

std::vector<v1::Disagreement> Disagreements(const SQLite::Database& db) {
  Query overruled(db, R"sql(
      SELECT flow_id, (SELECT flow FROM flows WHERE flow_id = recent.flow_id)
      FROM (SELECT flow_id, sequence, author FROM labels WHERE source = ? AND rule_id = 0
            ORDER BY steady_time DESC LIMIT ?) AS recent
      WHERE EXISTS (SELECT 1 FROM labels WHERE flow_id = recent.flow_id AND author != recent.author)
      GROUP BY flow_id ORDER BY max(sequence) DESC)sql",
                  v1::LABEL_SOURCE_ANALYST, kAnswersCompared);
  std::vector<v1::Disagreement> disagreements;
  while (disagreements.size() < kMostDisagreements && overruled.executeStep()) {
    const std::vector<v1::Opinion> opinions = OpinionsOn(db, overruled.Text(0));
    const auto differs = [&](const v1::Opinion& opinion) {
      return opinion.label() != v1::LABEL_UNSURE && opinion.label() != opinions.front().label();
    };
    if (std::ranges::none_of(opinions, differs)) continue;
    v1::Disagreement& disagreement = disagreements.emplace_back();
    disagreement.set_flow_id(overruled.Text(0));
    *disagreement.mutable_flow() = overruled.Parse<v1::ScoredFlow>(1).flow();
    disagreement.mutable_flow()->clear_label();
    disagreement.mutable_opinions()->Add(opinions.begin(), opinions.end());
  }
  return disagreements;
}

v1::Contributors ContributorsTo(const SQLite::Database& db, int64_t proposal_id,
                                int64_t challenger_version) {
  v1::Contributors contributors;
  CountByAnalyst(db, "SELECT flow_id FROM model_flows WHERE version = ?", challenger_version,
                 *contributors.mutable_training());
  CountByAnalyst(
      db,
      fmt::format("SELECT flow_id FROM label_requests WHERE proposal_id = ? AND purpose = {}",
                  static_cast<int>(v1::PURPOSE_PROBE)),
      proposal_id, *contributors.mutable_probe());
  return contributors;
}

}  // namespace driftgate
