#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>

#include "driftgate/v1/source.pb.h"
#include "lib/config/settings.h"
#include "lib/doctor/source_checks.h"
#include "lib/flow/source.h"

namespace driftgate {

// What status and the log say about one source. Thread-safe.
class SourceHealth {
 public:
  // It has no state until it is told of the first attempt to open the source.
  SourceHealth(v1::SourceKind kind, const std::string& name, const Settings& settings);

  void Opened(Time now);
  // Stands until the source is opened or gives a flow. InvalidArgument means that it is refused.
  void Failed(const absl::Status& status);
  void Scored(const FlowBatch& batch, Time now);
  // Takes the counts as they stand, and the warnings that are new. `report` only ever grows.
  void Reported(const ReadReport& report);
  void Skipped(std::string_view reason, int64_t count, const std::string& warning);

  // Notices silence.
  void Tick(Time now);
  v1::SourceStatus Describe(Time now) const;
  void Check(Problems& problems) const;

 private:
  static constexpr int64_t kRateSeconds = 60;

  struct Second {
    int64_t number = 0;
    int64_t flows = 0;
  };

  void Enter(v1::SourceState state, const std::string& problem = "");
  void Warn(const std::string& warning);

  const std::string label_;
  const Duration silent_after_;

  // Guards all that follows.
  mutable std::mutex mutex_;
  v1::SourceStatus status_;
  Time opened_;
  std::array<Second, kRateSeconds> recent_;
  size_t warnings_taken_ = 0;
  SourceChecks checks_;
};

// "capture eth0", for a message.
std::string SourceLabel(v1::SourceKind kind, const std::string& name);

}  // namespace driftgate
