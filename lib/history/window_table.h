#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "driftgate/internal/window.pb.h"
#include "driftgate/v1/window.pb.h"
#include "lib/base/time.h"
#include "lib/flow/window.h"
#include "lib/store/retention.h"

namespace SQLite {
class Database;
}

namespace driftgate {

struct RetainedWindow {
  int64_t number;
  int64_t flows;
};

// One compressed record for each retained window, and summaries, which outlive them.
class WindowTable {
 public:
  explicit WindowTable(SQLite::Database& db) : db_(db) {}

  void Add(const v1::WindowSummary& summary, const internal::Window& window, Time now);
  void Update(const v1::WindowSummary& summary);
  void Prune(const RetentionOptions& retention, Time now);
  // Keeps the latest `count`.
  void PruneSummaries(int64_t count);
  // Their summaries stay.
  void DropAll();

  // The newest `limit` of those from `first_number` on that ended after `since`, oldest first.
  std::vector<RetainedWindow> Retained(int64_t first_number, Time since, int limit) const;
  // The same, of one sensor's.
  std::vector<RetainedWindow> RetainedOf(const std::string& sensor, int64_t first_number,
                                         Time since, int limit) const;
  // Empty if it is not retained.
  internal::Window Load(int64_t number) const;
  // The retained window that the flow was part of, or 0. Its samples may lack the flow.
  int64_t NumberOf(const FlowId& id) const;
  // The retained windows that may have sampled a flow with one of these source ids or Community
  // IDs, newest first.
  std::vector<int64_t> WindowsWith(const std::vector<std::string>& ids) const;
  // Up to `limit` retained windows numbered under `before` that ended after `since`, newest first.
  std::vector<int64_t> NumbersBefore(int64_t before, Time since, int limit) const;
  // Whether the id lies beyond the last stored window of its sensor's newest run.
  bool IsStillOpen(const FlowId& id) const;
  // When a retained window was stored.
  Time StoreTime(int64_t number) const;
  int64_t LastNumber() const;

  // Up to `limit` numbered under `before`, newest first.
  std::vector<v1::WindowSummary> ListSummaries(int64_t before, int limit) const;
  // Shows `visit` each summary, from the newest, until it returns false.
  void VisitSummaries(const std::function<bool(const v1::WindowSummary&)>& visit) const;

 private:
  SQLite::Database& db_;
};

}  // namespace driftgate
