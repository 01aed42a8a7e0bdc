// Looking for flows in the retained windows' samples.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "driftgate/v1/label_service.pb.h"
#include "lib/flow/filter.h"
#include "lib/history/window_table.h"

namespace driftgate {

// Shows `visit` each sampled flow that has one of `ids` as its flow id, source id or Community ID,
// from the newest window. Each window is read once.
void VisitFlowsWithIds(
    const std::vector<std::string>& ids, const WindowTable& windows,
    const std::function<void(const std::string& id, const v1::ScoredFlow&)>& visit);

// A search runs from the newest window, and within one from its latest flow.
struct SearchCursor {
  int64_t window = std::numeric_limits<int64_t>::max() - 1;
  // How many of that window's matches were given already.
  int64_t given = 0;
};

struct SearchPage {
  std::vector<v1::FlowEntry> flows;
  // Nothing at the end.
  std::optional<SearchCursor> next;
};

// The conditions of a search. A page has at most `limit` flows, without their labels.
class FlowSearch {
 public:
  // The request's id and page fields are not read.
  static absl::StatusOr<FlowSearch> FromProto(const v1::FindFlowsRequest& request);

  SearchPage InWindows(const WindowTable& windows, SearchCursor cursor, size_t limit) const;
  SearchPage Among(const std::vector<v1::ScoredFlow>& flows, SearchCursor cursor,
                   size_t limit) const;

 private:
  bool Matches(const v1::ScoredFlow& flow) const;
  // Adds the matches after the first `at.given`. Sets `page.next` if they do not all fit.
  void Fill(const std::vector<const v1::ScoredFlow*>& flows, SearchCursor at, size_t limit,
            SearchPage& page) const;

  FlowFilter filter_;
  bool alerts_only_ = false;
};

}  // namespace driftgate
