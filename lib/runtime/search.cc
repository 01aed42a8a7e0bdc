#include "lib/runtime/search.h"

#include <algorithm>
#include <set>

#include "lib/evidence/label_rules.h"

namespace driftgate {
namespace {

// One page reads no more windows, so that a search cannot hold up the coordinator.
constexpr int kWindowsPerPage = 32;

// A search's conditions, as one rule for each end that the host and the port may be at.
absl::StatusOr<std::vector<LabelRule>> RulesOf(const v1::FindFlowsRequest& request) {
  std::vector<LabelRule> rules;
  for (const bool host_is_src : {true, false}) {
    for (const bool port_is_src : {true, false}) {
      v1::LabelRule rule;
      rule.set_label(v1::LABEL_ATTACK);
      if (!request.host().empty())
        *(host_is_src ? rule.add_src() : rule.add_dest()) = request.host();
      if (request.has_port())
        *(port_is_src ? rule.add_src_ports() : rule.add_dest_ports()) =
            std::to_string(request.port());
      if (request.has_from()) *rule.mutable_from() = request.from();
      if (request.has_until()) *rule.mutable_until() = request.until();
      ASSIGN_OR_RETURN(rules.emplace_back(), LabelRule::FromProto(rule));
    }
  }
  return rules;
}

int64_t NumberInRun(const v1::ScoredFlow* flow) {
  return FlowId::Parse(flow->verdict().flow_id()).value_or(FlowId{}).number;
}

class FlowSearch {
 public:
  FlowSearch(std::vector<LabelRule> rules, bool alerts_only, size_t limit, const LabelTable& labels)
      : rules_(std::move(rules)), alerts_only_(alerts_only), limit_(limit), labels_(labels) {}

  // Adds the matches after the first `at.given`. False once the page is full.
  bool Offer(const std::vector<const v1::ScoredFlow*>& flows, SearchCursor at) {
    int64_t matches = 0;
    for (const v1::ScoredFlow* flow : flows) {
      if (!Matches(*flow) || matches++ < at.given) continue;
      if (page_.flows.size() == limit_) {
        page_.next = SearchCursor{at.window, matches - 1};
        return false;
      }
      labels_.Describe(page_.flows.emplace_back(ToEntry(*flow)));
    }
    return true;
  }

  SearchPage& page() { return page_; }

 private:
  bool Matches(const v1::ScoredFlow& flow) const {
    if (alerts_only_ && !flow.verdict().alert()) return false;
    const absl::StatusOr<FlowRecord> record = RecordFromProto(flow.flow());
    return record.ok() && std::ranges::any_of(
                              rules_, [&](const LabelRule& rule) { return rule.Matches(*record); });
  }

  std::vector<LabelRule> rules_;
  bool alerts_only_;
  size_t limit_;
  const LabelTable& labels_;
  SearchPage page_;
};

}  // namespace

absl::flat_hash_map<std::string, std::vector<v1::ScoredFlow>> FlowsWithIds(
    const std::vector<std::string>& ids, const Tables& tables) {
  absl::flat_hash_map<std::string, std::vector<v1::ScoredFlow>> found;
  std::set<int64_t, std::greater<>> windows;
  bool any_community_id = false;
  for (const std::string& id : ids) {
    if (id.empty()) continue;
    found[id] = tables.labels.FindKept(id);
    if (const std::optional<FlowId> flow_id = FlowId::Parse(id))
      windows.insert(tables.windows.NumberOf(*flow_id));
    any_community_id = any_community_id || id.starts_with("1:");
  }
  for (const int64_t number : tables.windows.WindowsWith(ids)) windows.insert(number);

  for (const int64_t number : windows) {
    const internal::Window window = tables.windows.Load(number);
    for (const v1::ScoredFlow* flow : SampledFlows(window)) {
      const std::string& flow_id = flow->verdict().flow_id();
      const std::string community_id =
          any_community_id ? CommunityIdOf(flow->flow()).value_or("") : "";
      for (const std::string* id : {&flow_id, &flow->flow().source_id(), &community_id}) {
        const auto wanted = found.find(*id);
        if (wanted != found.end() && !tables.labels.IsKept(flow_id))
          wanted->second.push_back(*flow);
      }
    }
  }
  for (auto& [id, flows] : found) {
    // A sample may lack the flow that stands for an alert, and its window may still be open.
    if (!flows.empty()) continue;
    if (auto flow = tables.alerts.FlowOf(id)) flows.push_back(*std::move(flow));
  }
  return found;
}

absl::StatusOr<SearchPage> SearchFlows(const v1::FindFlowsRequest& request, SearchCursor cursor,
                                       size_t limit, const Tables& tables) {
  ASSIGN_OR_RETURN(std::vector<LabelRule> rules, RulesOf(request));
  const Time since = rules.front().from ? *rules.front().from - Duration(1) : Time::min();
  FlowSearch search(std::move(rules), request.alerts_only(), limit, tables.labels);
  if (!request.id().empty()) {
    auto found = FlowsWithIds({request.id()}, tables);
    std::vector<const v1::ScoredFlow*> flows;
    for (const v1::ScoredFlow& flow : found[request.id()]) flows.push_back(&flow);
    search.Offer(flows, cursor);
    return std::move(search.page());
  }

  const std::vector<int64_t> numbers =
      tables.windows.NumbersBefore(cursor.window + 1, since, kWindowsPerPage);
  for (const int64_t number : numbers) {
    const internal::Window window = tables.windows.Load(number);
    std::vector<const v1::ScoredFlow*> flows = SampledFlows(window);
    std::ranges::sort(flows, std::greater<>(), NumberInRun);
    if (!search.Offer(flows, {number, number == cursor.window ? cursor.given : 0}))
      return std::move(search.page());
  }
  if (numbers.size() == kWindowsPerPage) search.page().next = SearchCursor{numbers.back() - 1, 0};
  return std::move(search.page());
}

}  // namespace driftgate
