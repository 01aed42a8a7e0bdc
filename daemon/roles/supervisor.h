#pragma once

#include <string>

#include "lib/base/status.h"

namespace driftgate {

// Tells systemd how the daemon is doing. Under anything else it does nothing.
class Supervisor {
 public:
  Supervisor();

  // To standard error. If that is the journal, each line has its priority there.
  static void StartLogging(const std::string& level);
  static void Ready();
  static void Reloading();
  static void Stopping();
  // Feeds the watchdog, and shows `status` in `systemctl status`.
  void Alive(const std::string& status);
  // Shows and logs the failure instead. If it lasts, the watchdog has the daemon restarted.
  void Failing(const absl::Status& failure);

 private:
  // Returns whether it is news.
  bool Show(const std::string& status);

  bool has_watchdog_;
  std::string status_;
};

}  // namespace driftgate
