#include "daemon/roles/supervisor.h"

#include <utility>

#include <systemd/sd-daemon.h>

#include "lib/base/text.h"

namespace driftgate {

Supervisor::Supervisor() : has_watchdog_(sd_watchdog_enabled(0, nullptr) > 0) {}

void Supervisor::Ready() { sd_notify(0, "READY=1"); }

void Supervisor::Reloading() { sd_notify(0, "RELOADING=1"); }

void Supervisor::Stopping() { sd_notify(0, "STOPPING=1"); }

void Supervisor::Alive(const std::string& status) {
  if (has_watchdog_) sd_notify(0, "WATCHDOG=1");
  // A line break would begin another assignment.
  if (std::exchange(status_, status) != status)
    sd_notify(0, ("STATUS=" + Printable(status)).c_str());
}

}  // namespace driftgate
