#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "lib/labels/request_table.h"

namespace driftgate {

struct LabelOptions {
  // What questions are about where flows have addresses and times: "activity" or "flow".
  std::string unit = "activity";
  // The most requests that are opened in any 24 hours, and in one window. 0 sets no limit.
  int per_day = 0;
  int per_window = 0;
  // A request of the standing queue that is not answered in this time is closed.
  Duration lapse = std::chrono::days(1);
  // A label that came with a flow answers a request for it this many windows later.
  int input_delay_windows = 0;
  // For a replay, where there is nobody else to ask: a flow without a label is answered as unsure.
  bool input_only = false;
};

// Who wants to ask. Of 30 labels a day, a proposal may take all that are left, a probation up to
// the 10 that are reserved for probes, and the standing queue up to the other 20.
enum class Claim : uint8_t { kProposal, kProbation, kStanding };

// How many more labels may be asked for. What has been spent is read from the store.
class LabelBudget {
 public:
  explicit LabelBudget(const LabelOptions& options)
      : per_day_(options.per_day), per_window_(options.per_window) {}

  // For a replay or a study: allows this many requests in all since the run began.
  void Release(int64_t total) { released_ = total; }

  // `window` is the newest one.
  int64_t Left(Claim claim, const RequestTable& requests, int64_t window, Time now) const;

 private:
  int per_day_;
  int per_window_;
  std::optional<int64_t> released_;
};

}  // namespace driftgate
