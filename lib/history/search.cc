#include "lib/history/search.h"

#include <algorithm>
#include <set>

#include <absl/container/flat_hash_set.h>

#include "lib/flow/batch.h"

namespace driftgate {
namespace {

// One page reads at most this many windows, so a search for a rare host still answers quickly.
constexpr int kWindowsPerPage = 32;

int64_t NumberInRun(const v1::ScoredFlow* flow) {
  return FlowId::Parse(flow->verdict().flow_id()).value_or(FlowId{}).number;
}

}  // namespace

void VisitFlowsWithIds(
    const std::vector<std::string>& ids, const WindowTable& windows,
    const std::function<void(const std::string& id, const v1::ScoredFlow&)>& visit) {
  absl::flat_hash_set<std::string> wanted(ids.begin(), ids.end());
  wanted.erase("");
  std::set<int64_t, std::greater<>> numbers;
  bool any_community_id = false;
  for (const std::string& id : wanted) {
    if (const std::optional<FlowId> flow_id = FlowId::Parse(id))
      numbers.insert(windows.NumberOf(*flow_id));
    any_community_id = any_community_id || id.starts_with("1:");
  }
  for (const int64_t number : windows.WindowsWith(ids)) numbers.insert(number);

  for (const int64_t number : numbers) {
    const internal::Window window = windows.Load(number);
    for (const v1::ScoredFlow* flow : SampledFlows(window)) {
      const std::string community_id =
          any_community_id ? CommunityIdOf(flow->flow()).value_or("") : "";
      for (const std::string* id :
           {&flow->verdict().flow_id(), &flow->flow().source_id(), &community_id}) {
        if (wanted.contains(*id)) visit(*id, *flow);
      }
    }
  }
}

absl::StatusOr<FlowSearch> FlowSearch::FromProto(const v1::FindFlowsRequest& request) {
  FlowSearch search;
  search.alerts_only_ = request.alerts_only();
  RETURN_IF_ERROR(search.filter_.ReadTimes(request));
  if (!request.host().empty()) {
    ASSIGN_OR_RETURN(const Network host, ParseNetwork(request.host()));
    search.filter_.hosts = {host};
  }
  if (request.has_port()) {
    ASSIGN_OR_RETURN(const PortRange port, ParsePorts(std::to_string(request.port())));
    search.filter_.ports = {port};
  }
  return search;
}

bool FlowSearch::Matches(const v1::ScoredFlow& flow) const {
  if (alerts_only_ && !flow.verdict().alert()) return false;
  const absl::StatusOr<FlowRecord> record = RecordFromProto(flow.flow());
  return record.ok() && filter_.Matches(*record);
}

void FlowSearch::Fill(const std::vector<const v1::ScoredFlow*>& flows, SearchCursor at,
                      size_t limit, SearchPage& page) const {
  int64_t matches = 0;
  for (const v1::ScoredFlow* flow : flows) {
    if (!Matches(*flow) || matches++ < at.given) continue;
    if (page.flows.size() == limit) {
      page.next = SearchCursor{at.window, matches - 1};
      return;
    }
    page.flows.push_back(ToEntry(*flow));
  }
}

SearchPage FlowSearch::InWindows(const WindowTable& windows, SearchCursor cursor,
                                 size_t limit) const {
  const Time since = filter_.from ? *filter_.from - Duration(1) : Time::min();
  const std::vector<int64_t> numbers =
      windows.NumbersBefore(cursor.window + 1, since, kWindowsPerPage);
  SearchPage page;
  for (const int64_t number : numbers) {
    const internal::Window window = windows.Load(number);
    std::vector<const v1::ScoredFlow*> flows = SampledFlows(window);
    std::ranges::sort(flows, std::greater<>(), NumberInRun);
    Fill(flows, {number, number == cursor.window ? cursor.given : 0}, limit, page);
    if (page.next) return page;
  }
  if (numbers.size() == kWindowsPerPage) page.next = SearchCursor{numbers.back() - 1, 0};
  return page;
}

SearchPage FlowSearch::Among(const std::vector<v1::ScoredFlow>& flows, SearchCursor cursor,
                             size_t limit) const {
  std::vector<const v1::ScoredFlow*> pointers(flows.size());
  std::ranges::transform(flows, pointers.begin(), [](const v1::ScoredFlow& flow) { return &flow; });
  SearchPage page;
  Fill(pointers, cursor, limit, page);
  return page;
}

}  // namespace driftgate
