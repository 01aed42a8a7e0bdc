// What the services have in common.
#pragma once

#include <algorithm>
#include <limits>
#include <string>
#include <vector>

#include <absl/strings/numbers.h>
#include <google/protobuf/repeated_field.h>

#include "driftgate/v1/proposal.pb.h"
#include "lib/base/status.h"
#include "lib/base/text.h"

namespace driftgate {

inline constexpr int kMaxMessageBytes = 4 << 20;
inline constexpr int kMaxPageSize = 200;
// Of labels, flows or hits in one request.
inline constexpr int kMaxItems = 4096;
// Of an action's reason or a rule's note.
inline constexpr size_t kMaxReasonBytes = 1024;
// Of a file that is streamed.
inline constexpr size_t kChunkBytes = 1 << 20;

inline v1::Actor MakeActor(const std::string& name, const std::string& reason = "") {
  v1::Actor actor;
  actor.set_name(name);
  actor.set_reason(reason);
  return actor;
}

inline absl::StatusOr<int> PageSize(int requested) {
  if (requested < 0) return InvalidArgument("page_size is negative");
  return requested == 0 ? 100 : std::min(requested, kMaxPageSize);
}

inline absl::Status BadPageToken(const std::string& token) {
  return InvalidArgument("{} is not a page token that this list gave", Quote(token));
}

// Fills one page of a list that runs from the newest. A page token is the last number given.
template <typename Request, typename Response, typename Item, typename List>
absl::Status FillPage(const Request& request, List list, int64_t (Item::*number)() const,
                      google::protobuf::RepeatedPtrField<Item>& items, Response& response) {
  ASSIGN_OR_RETURN(const int size, PageSize(request.page_size()));
  int64_t before = std::numeric_limits<int64_t>::max();
  if (!request.page_token().empty() && !absl::SimpleAtoi(request.page_token(), &before)) {
    return BadPageToken(request.page_token());
  }
  std::vector<Item> page = list(before, size + 1);
  if (std::ssize(page) > size) {
    page.pop_back();
    response.set_next_page_token(std::to_string((page.back().*number)()));
  }
  items.Add(page.begin(), page.end());
  return absl::OkStatus();
}

inline absl::Status CheckCount(std::string_view what, int count) {
  if (count <= kMaxItems) return absl::OkStatus();
  return InvalidArgument("the request has {} {}, over the limit of {}; split it", count, what,
                         kMaxItems);
}

inline absl::Status CheckLength(std::string_view field, const std::string& text,
                                size_t limit_bytes) {
  if (text.size() <= limit_bytes) return absl::OkStatus();
  return InvalidArgument("{} is over the limit of {} bytes", field, limit_bytes);
}

}  // namespace driftgate
