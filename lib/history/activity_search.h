#pragma once

#include "driftgate/v1/history_service.pb.h"
#include "lib/base/status.h"

namespace SQLite {
class Database;
}

namespace driftgate {

// Searches the history, in a Store of HistoryFormat. See Store::Read and v1::HistoryService.
class ActivitySearch {
 public:
  explicit ActivitySearch(SQLite::Database& db) : db_(db) {}

  absl::StatusOr<v1::ListActivitiesResponse> List(const v1::ListActivitiesRequest& request,
                                                  int page_size) const;
  absl::StatusOr<v1::ListActivityHoursResponse> Hours(
      const v1::ListActivityHoursRequest& request) const;

 private:
  SQLite::Database& db_;
};

}  // namespace driftgate
