#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "driftgate/v1/history_service.pb.h"
#include "lib/base/status.h"
#include "lib/base/time.h"

namespace driftgate {

// The conditions of a search of the history, checked. See v1::ListActivitiesRequest.
class ActivityFilter {
 public:
  static absl::StatusOr<ActivityFilter> Of(const v1::ListActivitiesRequest& request);
  static absl::StatusOr<ActivityFilter> Of(const v1::ListActivityHoursRequest& request);

  // On the table `series`. It holds no text of the request but in hexadecimal.
  const std::string& condition() const { return condition_; }
  // The clause that names the index to search by. Empty if there are only conditions on the time.
  const std::string& index() const { return index_; }

  // Whole hours.
  Time from() const { return from_; }
  Time until() const { return until_; }
  bool has_period() const { return from_ != Time() || until_ != Time::max(); }

 private:
  // Of the indexes that the conditions offer, the one of the highest `rank` is used.
  void Narrow(const std::string& condition, const char* column, int rank);
  absl::Status NarrowToAddress(const char* column, const std::string& text, int rank);
  absl::Status NarrowToName(const std::string& text);
  absl::Status NarrowToPeriod(const v1::ListActivitiesRequest& request);

  std::string condition_ = "1";
  std::string index_;
  int rank_ = 0;
  Time from_;
  Time until_ = Time::max();
};

}  // namespace driftgate
