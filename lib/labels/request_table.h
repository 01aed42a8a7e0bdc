#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "driftgate/internal/window.pb.h"
#include "driftgate/v1/label.pb.h"
#include "lib/base/random.h"
#include "lib/base/time.h"
#include "lib/model/evidence_rows.h"

namespace SQLite {
class Database;
}

namespace driftgate {

// Names one sequence of label requests, such as the probe of proposal 7. In the standing queue's,
// `proposal_id` is 0 and `round` is 0 or negative.
struct Draw {
  int64_t proposal_id;
  v1::Purpose purpose;
  int64_t round;
};

// The round of the questions about activities, whose `proposal_id` is 0.
inline constexpr int64_t kActivityRound = INT64_MAX;

struct DrawProgress {
  int requested;
  int answered;
};

// A place in the list of open requests, which runs by purpose and then as drawn.
struct RequestCursor {
  int64_t purpose = 0;
  int64_t id = 0;
};

struct OpenRequest {
  RequestCursor cursor;
  // Without the flow's label or verdict.
  v1::LabelRequest request;
};

// Requests that count against the label budget.
struct RequestCounts {
  int64_t all = 0;
  int64_t standing = 0;
  int64_t probes = 0;
  int64_t health = 0;
};

// Label requests, and the contested flows that wait to become some.
class RequestTable {
 public:
  explicit RequestTable(SQLite::Database& db) : db_(db) {}

  // The flow must be kept. An answer that it already has answers this request too, unless this is
  // about its activity.
  void Add(const Draw& draw, const std::string& flow_id, int64_t window, Time now);
  // Closes the proposal's requests, or those of one round, and drops its contested flows.
  void Withdraw(int64_t proposal_id, std::optional<int64_t> round);
  // Closes the question about this flow's activity.
  void WithdrawActivity(const std::string& flow_id);
  // Closes the standing requests that were made before this.
  void Lapse(Time time);
  // Removes the closed requests made `before` that nobody answered, with their flows. Those of the
  // two proposals stay. It reads every old request.
  void Prune(Time before, int64_t open_proposal, int64_t on_probation);

  bool IsOpen(const std::string& flow_id) const;
  bool WasRequested(const std::string& flow_id) const;
  bool IsIn(const Draw& draw, const std::string& flow_id) const;
  // Of any proposal, if the id is 0.
  bool IsInProbe(int64_t proposal_id, const std::string& flow_id) const;
  DrawProgress Progress(const Draw& draw) const;
  // The draw's answered flows, in the order drawn. Without `lapsed`, unanswered flows are skipped.
  // With it, they count as unsure among the first `lapsed` flows, and end the list after those.
  Evidence Answers(const Draw& draw, std::optional<int> lapsed) const;
  // The flows that were asked about last.
  Evidence Latest(int limit) const;

  // Each flow once. `purpose` may be unspecified and `proposal_id` 0, for all.
  std::vector<OpenRequest> ListOpen(v1::Purpose purpose, RequestCursor after, int limit,
                                    int64_t proposal_id = 0) const;
  int64_t CountOpen() const;
  int64_t CountOpenStanding() const;
  // Whether the last request that was made before `time` has never been answered.
  bool LastBeforeIsUnanswered(Time time) const;
  RequestCounts CountAfter(Time time) const;
  RequestCounts CountFromWindow(int64_t window) const;
  // The newest window when a standing request was last made, or 0.
  int64_t LastStandingWindow() const;
  // For each open request that was made up to this window, the label that came with its flow. Flows
  // that came without one are left out unless `also_unlabelled`.
  std::vector<std::pair<std::string, v1::Label>> InputLabels(int64_t window,
                                                             bool also_unlabelled) const;

  // `sample` is in random order. A proposal has one contested probe at a time.
  void AddContested(int64_t proposal_id, bool challenger_only, int64_t window,
                    const internal::Sample& sample);
  // Draws uniformly, without replacement, from the flows on which only the challenger alerted, or
  // only the incumbent. It picks a window in proportion to its count, then one of its sample.
  std::optional<v1::ScoredFlow> TakeContested(int64_t proposal_id, bool challenger_only,
                                              Random& random);
  // Whether a window's sample of that side is used up, although the window had more such flows.
  bool ContestedRanOut(int64_t proposal_id, bool challenger_only) const;

 private:
  SQLite::Database& db_;
};

}  // namespace driftgate
