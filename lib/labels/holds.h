#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "driftgate/v1/analyst_service.pb.h"
#include "lib/labels/request_table.h"

namespace driftgate {

// Which analyst is working on which question, so that no two are handed the same one. A hold lapses
// by itself, since a probe cannot go on past a question that is left unanswered. Not thread-safe.
class QuestionHolds {
 public:
  static constexpr Duration kLifetime = std::chrono::minutes(5);
  // Beyond this many analysts, questions are handed out without a hold.
  static constexpr size_t kMaxHolds = 100;

  // Holds the most useful open question that is neither another's nor among the flow ids of `skip`.
  // An analyst keeps the question that they hold, if it is still open.
  std::optional<v1::LabelRequest> Claim(const std::string& analyst,
                                        std::span<const std::string> skip,
                                        const RequestTable& requests, Time now);
  void Release(const std::string& analyst) { holds_.erase(analyst); }
  std::vector<v1::QuestionHold> List(const RequestTable& requests, Time now);

 private:
  void DropEnded(const RequestTable& requests, Time now);

  std::map<std::string, v1::QuestionHold> holds_;
};

}  // namespace driftgate
