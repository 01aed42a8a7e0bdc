#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "daemon/outputs/outlet.h"
#include "daemon/outputs/output_plan.h"
#include "driftgate/v1/alert_service.pb.h"
#include "lib/config/settings.h"

namespace driftgate {

// The two streams that a SIEM reads: alerts, and events. Thread-safe, and only Configure, Flush
// and Test wait for an output.
class Outputs {
 public:
  // Keeps each outlet whose setting is as it was.
  void Configure(const ServiceOptions& options);

  // Tells each output of alerts that does not know its place where to go on: after the alert that
  // `places` gives for its key or, if it is new, after `last_id`.
  void ResumeAlerts(const std::map<std::string, int64_t>& places, int64_t last_id);
  // Gives each such output the stored alerts up to `last_id` that it lacks, as far as it has room.
  using AlertReader = std::function<std::vector<v1::Alert>(int64_t after, int limit)>;
  void FeedAlerts(int64_t last_id, const AlertReader& read);
  // The last alert that each has written.
  std::map<std::string, int64_t> AlertPlaces() const;
  void Flush();

  // For an alert that could not be stored.
  void Write(const v1::Alert& alert);
  void Write(const v1::Event& event);
  // Sends a test alert to each output of alerts, past its queue.
  v1::TestOutputsResponse Test();
  void Describe(v1::DaemonStatus& status) const;

 private:
  struct Entry {
    OutputPlan plan;
    std::unique_ptr<Outlet> outlet;
    // Of alerts: the last that was written before `outlet` was made, and the last that it was
    // given.
    std::optional<int64_t> resumed_after;
    int64_t given_through = 0;

    int64_t place() const { return std::max(*resumed_after, outlet->written_through()); }
  };

  void GiveStored(const std::vector<v1::Alert>& alerts, Entry& entry) const;
  void Give(const v1::Alert& alert, const Entry& entry) const;

  mutable std::mutex mutex_;
  std::string console_url_;
  // By the plan's key.
  std::map<std::string, Entry> outlets_;
};

}  // namespace driftgate
