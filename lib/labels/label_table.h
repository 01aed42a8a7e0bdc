#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <google/protobuf/struct.pb.h>

#include "driftgate/v1/label.pb.h"
#include "lib/base/time.h"
#include "lib/model/deployment.h"
#include "lib/model/evidence_rows.h"

namespace SQLite {
class Database;
}

namespace driftgate {

// The most flows of one bulk rule that a model trains on, so that one incident cannot drown the
// rest.
inline constexpr int kFlowsPerRule = 200;

// Who gives a label, and when.
struct LabelOrigin {
  v1::LabelSource source;
  std::string author;
  Time time;
  int64_t rule_id = 0;
  v1::Scope scope = v1::SCOPE_UNSPECIFIED;
};

// A row of the table of labels. LABEL_UNSPECIFIED retracts.
struct GivenLabel {
  int64_t sequence;
  v1::ScoredFlow flow;
  v1::Label label;
  LabelOrigin origin;
};

// A flow that is stored for a request or a label, with what a change of features needs.
struct KeptFlow {
  bool has_features() const {
    return scored.flow().numbers_size() + scored.flow().texts_size() > 0;
  }

  v1::ScoredFlow scored;
  // Values that it had under earlier feature sets, by name.
  google::protobuf::Struct spare;
  // Its present label. Read only.
  v1::Label label = v1::LABEL_UNSPECIFIED;
};

// Labels, and the flows that they and the requests are about.
class LabelTable {
 public:
  explicit LabelTable(SQLite::Database& db) : db_(db) {}

  // Keeps the flow beyond its window's retention.
  void KeepFlow(v1::ScoredFlow flow);
  bool IsKept(const std::string& flow_id) const;
  // The kept flows with this flow id, source id or Community ID, from the newest.
  std::vector<v1::ScoredFlow> FindKept(const std::string& id) const;
  // From the oldest.
  std::vector<KeptFlow> AllKept() const;
  // Replaces the features of a flow that is kept.
  void Rewrite(const KeptFlow& flow);

  // The flow must be kept. An answer closes its requests. Returns false, and changes nothing, for a
  // repeat of its present label that nobody asked for, or for a rule's label on a flow that
  // somebody has already judged. LABEL_UNSPECIFIED retracts.
  bool Add(const std::string& flow_id, v1::Label label, const LabelOrigin& origin);
  // Sets the label fields of `entry` to the flow's present ones, if it has a label.
  void Describe(v1::FlowEntry& entry) const;
  // The flows whose present label is this rule's.
  std::vector<std::string> LabelledBy(int64_t rule_id) const;
  // Removes all but the rule's latest `count` labels, with their flows. A flow stays if it has
  // another label or a request, or if a stored model trained on it.
  void PruneRuleLabels(int64_t rule_id, int64_t count);

  // How many flows have a label.
  int64_t CountLabelled() const;
  int64_t CountByRuleAfter(int64_t rule_id, Time time) const;
  // The answers that people gave after `time`: how many, and when the first was.
  std::pair<int64_t, Time> AnswersAfter(Time time) const;
  int64_t LastSequence() const;
  // Whether anyone but `analyst` has answered after `time`.
  bool AnyOtherAnalystAfter(const std::string& analyst, Time time) const;
  // Up to `limit` labels and retractions after that sequence number, in order.
  std::vector<GivenLabel> Given(int64_t after, int limit) const;

  // Up to `limit` flows whose present labels came after that sequence number, with the number of
  // each.
  std::vector<std::pair<int64_t, v1::FlowEntry>> List(int64_t after, int limit) const;
  // The labels and retractions after that sequence number as training rows, newest first and at
  // most `limit`. Flows without features are left out.
  Evidence After(int64_t sequence, int limit) const;
  // What a challenger may train on, oldest first. With a `limit` of 2,000: the latest 2,000
  // answers, the latest 1,000 labels by rule, every retraction and, of each imported class, the
  // latest 500 and a uniform sample of 1,000. Flows without features are left out unless
  // `also_featureless`.
  Evidence Latest(int limit, bool also_featureless = false) const;
  // Whether anyone has labelled a flow that was not asked about since `time`.
  bool AnyVolunteeredAfter(Time time) const;

  // Records which kept flows a model trained on, until the model is removed.
  void NoteTraining(const VersionedModel& model);
  void ForgetTraining(int64_t version);
  // The versions that trained on this flow, or on any label of this rule, oldest first.
  std::vector<int64_t> ModelsTrainedOn(const std::string& flow_id) const;
  std::vector<int64_t> ModelsTrainedOnRule(int64_t rule_id) const;

 private:
  SQLite::Database& db_;
};

}  // namespace driftgate
