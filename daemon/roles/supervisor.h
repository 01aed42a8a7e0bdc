#pragma once

#include <string>

namespace driftgate {

// Tells systemd how the daemon is doing. Under anything else it does nothing.
class Supervisor {
 public:
  Supervisor();

  static void Ready();
  static void Reloading();
  static void Stopping();
  // Feeds the watchdog, and shows `status` in `systemctl status`.
  void Alive(const std::string& status);

 private:
  bool has_watchdog_;
  std::string status_;
};

}  // namespace driftgate
