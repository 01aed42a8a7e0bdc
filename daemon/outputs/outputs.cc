#include "daemon/outputs/outputs.h"

#include <syslog.h>

#include "lib/sensor/eve_alert.h"

namespace driftgate {

void Outputs::Configure(const ServiceOptions& options) {
  Set(Outlet::Kind::kFile, "alerts.file", options.alerts.file);
  Set(Outlet::Kind::kSyslog, "alerts.syslog", options.alerts.syslog);
  Set(Outlet::Kind::kFile, "events.file", options.events.file);
  Set(Outlet::Kind::kSyslog, "events.syslog", options.events.syslog);
}

void Outputs::Set(Outlet::Kind kind, const std::string& name, const std::string& path) {
  // It is drained after the lock is released.
  std::unique_ptr<Outlet> replaced;
  const std::lock_guard lock(mutex_);
  Entry& entry = outlets_[name];
  if (std::exchange(entry.path, path) == path) return;
  replaced = std::move(entry.outlet);
  if (!path.empty()) entry.outlet = std::make_unique<Outlet>(kind, name, path);
}

template <typename Message>
void Outputs::Write(std::string_view stream, int priority, const Message& message) {
  std::string line;
  const std::lock_guard lock(mutex_);
  for (const auto& [name, entry] : outlets_) {
    if (!entry.outlet || !name.starts_with(stream)) continue;
    if (line.empty()) line = Dump(ToEve(message));
    entry.outlet->Write(fmt::format("<{}>driftgate-{}: ", LOG_DAEMON | priority, stream), line);
  }
}

void Outputs::Write(const v1::Alert& alert) { Write("alerts", LOG_WARNING, alert); }

void Outputs::Write(const v1::Event& event) { Write("events", LOG_NOTICE, event); }

void Outputs::Describe(v1::DaemonStatus& status) const {
  const std::lock_guard lock(mutex_);
  for (const auto& [name, entry] : outlets_) {
    if (entry.outlet) *status.add_outputs() = entry.outlet->Describe();
  }
}

}  // namespace driftgate
