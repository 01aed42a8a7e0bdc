#include "lib/labels/holds.h"

#include <algorithm>
#include <set>

namespace driftgate {

std::optional<v1::LabelRequest> QuestionHolds::Claim(const std::string& analyst,
                                                     std::span<const std::string> skip,
                                                     const RequestTable& requests, Time now) {
  DropEnded(requests, now);
  std::set<std::string> passed(skip.begin(), skip.end());
  std::optional<v1::LabelRequest> question;
  if (const auto own = holds_.extract(analyst);
      own && !passed.contains(own.mapped().request().flow_id())) {
    question = own.mapped().request();
  } else {
    for (const auto& [other, hold] : holds_) passed.insert(hold.request().flow_id());
    const std::vector<OpenRequest> open =
        requests.ListOpen(v1::PURPOSE_UNSPECIFIED, {}, static_cast<int>(passed.size()) + 1);
    const auto unheld = std::ranges::find_if(
        open, [&](const OpenRequest& one) { return !passed.contains(one.request.flow_id()); });
    if (unheld != open.end()) question = unheld->request;
  }
  if (question && holds_.size() < kMaxHolds) {
    v1::QuestionHold& hold = holds_[analyst];
    hold.set_analyst(analyst);
    *hold.mutable_request() = *question;
    *hold.mutable_expire_time() = ToProto(now + kLifetime);
  }
  return question;
}

std::vector<v1::QuestionHold> QuestionHolds::List(const RequestTable& requests, Time now) {
  DropEnded(requests, now);
  std::vector<v1::QuestionHold> holds;
  holds.reserve(holds_.size());
  for (const auto& [analyst, hold] : holds_) holds.push_back(hold);
  return holds;
}

void QuestionHolds::DropEnded(const RequestTable& requests, Time now) {
  std::erase_if(holds_, [&](const auto& entry) {
    const Duration left = FromProto(entry.second.expire_time()) - now;
    // Far more than a lifetime is left only if the clock was set back.
    return left <= Duration::zero() || left > 2 * kLifetime ||
           !requests.IsOpen(entry.second.request().flow_id());
  });
}

}  // namespace driftgate
