#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "daemon/outputs/outlet.h"
#include "driftgate/v1/alert_service.pb.h"
#include "lib/config/settings.h"

namespace driftgate {

// The two streams that a SIEM reads: alerts, and events. Thread-safe, and only Configure waits.
class Outputs {
 public:
  // Keeps each outlet whose path is as it was.
  void Configure(const ServiceOptions& options);

  void Write(const v1::Alert& alert);
  void Write(const v1::Event& event);
  void Describe(v1::DaemonStatus& status) const;

 private:
  struct Entry {
    std::string path;
    std::unique_ptr<Outlet> outlet;
  };

  void Set(Outlet::Kind kind, const std::string& name, const std::string& path);
  template <typename Message>
  void Write(std::string_view stream, int priority, const Message& message);

  mutable std::mutex mutex_;
  // By setting.
  std::map<std::string, Entry> outlets_;
};

}  // namespace driftgate
