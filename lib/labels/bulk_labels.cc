#include "lib/labels/bulk_labels.h"

#include <algorithm>
#include <limits>

#include <google/protobuf/util/message_differencer.h>

#include "lib/history/draws.h"
#include "lib/labels/label_rule.h"

namespace driftgate {
namespace {

using google::protobuf::util::MessageDifferencer;

constexpr size_t kMaxRules = 1000;
// A new rule is applied to about this many retained flows, from windows spread evenly over its time
// range.
constexpr int64_t kFlowsSearched = 1'000'000;
constexpr int64_t kUsualSample = 2048;
constexpr size_t kWindowsJoined = 256;
// A window that holds a flow may end this long after the flow began.
constexpr Duration kLateWindow = std::chrono::hours(2);
// One window cannot use up a rule's kFlowsPerRule for the day.
constexpr size_t kFlowsPerRuleAndWindow = 16;

// The rule's label and conditions, without its author, note and times.
v1::LabelRule Conditions(v1::LabelRule rule) {
  rule.clear_id();
  rule.clear_note();
  rule.clear_author();
  rule.clear_create_time();
  rule.clear_retract_time();
  rule.clear_retracted_by();
  rule.clear_flows();
  return rule;
}

bool NamesSignature(const v1::LabelRule& rule, int64_t signature_id) {
  return std::ranges::find(rule.signature_ids(), signature_id) != rule.signature_ids().end();
}

// A window's flows, read once for all rules.
class MatchableFlows {
 public:
  MatchableFlows(const internal::Window& window, const RuleTable& hits) : hits_(hits) {
    for (const v1::ScoredFlow* flow : SampledFlows(window)) {
      if (auto record = RecordFromProto(flow->flow()); record.ok())
        flows_.push_back({flow, *std::move(record)});
    }
  }

  std::vector<const v1::ScoredFlow*> Matching(const v1::LabelRule& given) {
    std::vector<const v1::ScoredFlow*> matching;
    const absl::StatusOr<LabelRule> rule = LabelRule::FromProto(given);
    if (!rule.ok()) return matching;
    const auto is_named = [&](int64_t id) { return NamesSignature(given, id); };
    for (Entry& entry : flows_) {
      if (rule->filter.Matches(entry.record) &&
          (given.signature_ids().empty() || std::ranges::any_of(Signatures(entry), is_named)))
        matching.push_back(entry.flow);
    }
    return matching;
  }

 private:
  struct Entry {
    const v1::ScoredFlow* flow;
    FlowRecord record;
    std::optional<std::vector<int64_t>> signatures;
  };

  const std::vector<int64_t>& Signatures(Entry& entry) const {
    if (entry.signatures) return *entry.signatures;
    entry.signatures.emplace();
    if (const auto id = CommunityIdOf(entry.flow->flow())) {
      const auto [first, last] = TimesAround(entry.flow->flow());
      entry.signatures = hits_.SignaturesOf(*id, first, last);
    }
    return *entry.signatures;
  }

  const RuleTable& hits_;
  std::vector<Entry> flows_;
};

bool LabelByRule(const v1::LabelRule& rule, const v1::ScoredFlow& flow, LabelTables& tables,
                 Time now) {
  tables.labels.KeepFlow(flow);
  const v1::LabelSource source =
      rule.signature_ids().empty() ? v1::LABEL_SOURCE_RULE : v1::LABEL_SOURCE_SIGNATURE;
  return tables.labels.Add(flow.verdict().flow_id(), rule.label(),
                           {source, rule.author(), now, rule.id()});
}

// How many more flows a rule may label today.
int64_t RoomOf(const v1::LabelRule& rule, const LabelTables& tables, Time now) {
  return kFlowsPerRule - tables.labels.CountByRuleAfter(rule.id(), now - std::chrono::days(1));
}

// Returns how many flows it labelled.
int LabelWindow(const std::vector<v1::LabelRule>& rules, const internal::Window& window,
                LabelTables& tables, Time now) {
  if (rules.empty()) return 0;
  MatchableFlows flows(window, tables.rules);
  int labelled = 0;
  for (const v1::LabelRule& rule : rules) {
    int64_t room = std::min<int64_t>(kFlowsPerRuleAndWindow, RoomOf(rule, tables, now));
    if (room <= 0) continue;
    std::vector<const v1::ScoredFlow*> matching = flows.Matching(rule);
    Random(rule.id(), "rule", window.first_flow()).Shuffle(matching);
    for (const v1::ScoredFlow* flow : matching) {
      if (!LabelByRule(rule, *flow, tables, now)) continue;
      ++labelled;
      if (--room == 0) break;
    }
  }
  return labelled;
}

std::vector<RetainedWindow> WindowsInRange(const FlowFilter& filter, const WindowTable& table) {
  constexpr int kAll = std::numeric_limits<int>::max();
  std::vector<RetainedWindow> windows =
      table.Retained(0, filter.from ? *filter.from - Duration(1) : Time::min(), kAll);
  if (filter.until) {
    const std::vector<RetainedWindow> later = table.Retained(0, *filter.until + kLateWindow, kAll);
    std::erase_if(windows, [&](const RetainedWindow& window) {
      return std::ranges::binary_search(later, window.number, {}, &RetainedWindow::number);
    });
  }
  int64_t flows = 1;
  for (const RetainedWindow& window : windows) flows += std::min(window.flows, kUsualSample);
  return Spread(windows, windows.size() * kFlowsSearched / flows);
}

}  // namespace

absl::StatusOr<RuleMatches> MatchRule(const v1::LabelRule& rule, const LabelTables& tables) {
  ASSIGN_OR_RETURN(const LabelRule parsed, LabelRule::FromProto(rule));
  v1::LabelRule unconditional;
  unconditional.set_label(rule.label());
  if (MessageDifferencer::Equals(Conditions(rule), unconditional)) {
    return InvalidArgument(
        "the rule would label every flow; give an address, a port, a protocol, a time or a "
        "signature");
  }
  RuleMatches matches{std::vector<v1::ScoredFlow>(kFlowsPerRule), tables.windows.LastNumber()};
  Random random(matches.last_window, "retained");
  Reservoir reservoir(kFlowsPerRule);
  for (const RetainedWindow& retained : WindowsInRange(parsed.filter, tables.windows)) {
    const internal::Window window = tables.windows.Load(retained.number);
    for (const v1::ScoredFlow* flow : MatchableFlows(window, tables.rules).Matching(rule)) {
      if (const auto slot = reservoir.Offer(random)) matches.flows[*slot] = *flow;
    }
  }
  matches.flows.resize(reservoir.size());
  return matches;
}

absl::StatusOr<v1::LabelRule> CreateRule(const v1::LabelRule& rule, const RuleMatches& matches,
                                         LabelTables& tables, Time now) {
  v1::LabelRule created = Conditions(rule);
  const std::vector<v1::LabelRule> in_force = tables.rules.InForce();
  for (const v1::LabelRule& other : in_force) {
    if (MessageDifferencer::Equals(Conditions(other), created)) return tables.rules.Get(other.id());
  }
  if (in_force.size() >= kMaxRules)
    return FailedPrecondition("{} rules are in force, which is the limit; retract some", kMaxRules);

  created.set_note(rule.note());
  created.set_author(rule.author());
  *created.mutable_create_time() = ToProto(now);
  tables.rules.Put(created);
  for (const v1::ScoredFlow& flow : matches.flows) LabelByRule(created, flow, tables, now);
  for (const RetainedWindow& window :
       tables.windows.Retained(matches.last_window + 1, Time::min(), kWindowsJoined))
    LabelWindow({created}, tables.windows.Load(window.number), tables, now);
  return tables.rules.Get(created.id());
}

void ApplyRules(const internal::Window& window, LabelTables& tables, Time now) {
  LabelWindow(tables.rules.InForce(), window, tables, now);
}

absl::StatusOr<v1::SubmitSignatureHitsResponse> JoinSignatureHits(
    const v1::SubmitSignatureHitsRequest& request, LabelTables& tables, Time now) {
  std::vector<v1::LabelRule> rules = tables.rules.InForce();
  std::erase_if(rules, [](const v1::LabelRule& rule) { return rule.signature_ids().empty(); });
  std::vector<std::string> community_ids;
  for (int i = 0; i < request.hits_size(); ++i) {
    const v1::SignatureHit& hit = request.hits(i);
    if (hit.community_id().empty() || hit.community_id().size() > kMaxTextBytes ||
        !hit.has_time() || !FromEpochSeconds(static_cast<double>(hit.time().seconds())))
      return InvalidArgument("hits[{}]: it needs a Community ID and a time", i);
    const auto names_it = [&](const v1::LabelRule& rule) {
      return NamesSignature(rule, hit.signature_id());
    };
    if (std::ranges::none_of(rules, names_it)) continue;
    tables.rules.AddHit(hit);
    community_ids.push_back(hit.community_id());
  }

  v1::SubmitSignatureHitsResponse response;
  response.set_accepted(static_cast<int>(community_ids.size()));
  // A noisy signature soon uses up its rule's labels for the day, and then no window is searched.
  const auto has_room = [&](const v1::LabelRule& rule) {
    const auto is_named = [&](const v1::SignatureHit& hit) {
      return NamesSignature(rule, hit.signature_id());
    };
    return std::ranges::any_of(request.hits(), is_named) && RoomOf(rule, tables, now) > 0;
  };
  if (std::ranges::none_of(rules, has_room)) return response;
  for (const int64_t number : Spread(tables.windows.WindowsWith(community_ids), kWindowsJoined)) {
    response.set_labelled(response.labelled() +
                          LabelWindow(rules, tables.windows.Load(number), tables, now));
    if (std::ranges::none_of(rules, has_room)) break;
  }
  return response;
}

absl::StatusOr<v1::Retraction> RetractRule(int64_t id, const std::string& author,
                                           LabelTables& tables, Time now) {
  ASSIGN_OR_RETURN(v1::LabelRule rule, tables.rules.Get(id));
  if (!rule.has_retract_time()) {
    *rule.mutable_retract_time() = ToProto(now);
    rule.set_retracted_by(author);
    tables.rules.Put(rule);
  }
  v1::Retraction retraction;
  for (const std::string& flow_id : tables.labels.LabelledBy(id)) {
    tables.labels.Add(flow_id, v1::LABEL_UNSPECIFIED, {v1::LABEL_SOURCE_RULE, author, now, id});
    retraction.set_labels(retraction.labels() + 1);
  }
  for (const int64_t version : tables.labels.ModelsTrainedOnRule(id))
    retraction.add_model_versions(version);
  return retraction;
}

}  // namespace driftgate
