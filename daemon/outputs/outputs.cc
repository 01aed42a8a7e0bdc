#include "daemon/outputs/outputs.h"

#include <syslog.h>

#include "lib/incident/eve_alert.h"

namespace driftgate {
namespace {

// More alerts than this wait in the store, and not in an output's queue.
constexpr int kQueuedAlerts = 1024;

std::string SyslogPrefix(std::string_view stream, int priority) {
  return fmt::format("<{}>driftgate-{}: ", LOG_DAEMON | priority, stream);
}

}  // namespace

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
  if (entry.outlet) entry.outlet->Flush();
  entry.resumed_after =
      entry.resumed_after && !path.empty() ? std::optional(entry.place()) : std::nullopt;
  entry.given_through = entry.resumed_after.value_or(0);
  replaced = std::move(entry.outlet);
  if (!path.empty()) entry.outlet = std::make_unique<Outlet>(kind, name, path);
}

void Outputs::ResumeAlerts(const std::map<std::string, int64_t>& places, int64_t last_id) {
  const std::lock_guard lock(mutex_);
  for (auto& [name, entry] : outlets_) {
    if (!entry.outlet || !name.starts_with("alerts") || entry.resumed_after) continue;
    const auto stored = places.find(name);
    entry.resumed_after = entry.given_through = stored == places.end() ? last_id : stored->second;
  }
}

void Outputs::FeedAlerts(int64_t last_id, const AlertReader& read) {
  for (const char* name : {"alerts.file", "alerts.syslog"}) {
    std::unique_lock lock(mutex_);
    Entry& entry = outlets_[name];
    const int64_t after = entry.given_through;
    if (!entry.resumed_after || after >= last_id) continue;
    const int room = kQueuedAlerts - static_cast<int>(entry.outlet->Describe().queued());
    if (room <= 0) continue;
    // Events are written from the thread that `read` may have to wait for.
    lock.unlock();
    const std::vector<v1::Alert> alerts = read(after, room);
    lock.lock();
    if (!entry.resumed_after || entry.given_through != after) continue;
    for (const v1::Alert& alert : alerts) {
      entry.outlet->Write(SyslogPrefix("alerts", LOG_WARNING), Dump(ToEve(alert)), alert.id());
      entry.given_through = alert.id();
    }
  }
}

std::map<std::string, int64_t> Outputs::AlertPlaces() const {
  const std::lock_guard lock(mutex_);
  std::map<std::string, int64_t> places;
  for (const auto& [name, entry] : outlets_) {
    if (entry.resumed_after) places[name] = entry.place();
  }
  return places;
}

void Outputs::Flush() {
  const std::lock_guard lock(mutex_);
  for (const auto& [name, entry] : outlets_) {
    if (entry.outlet) entry.outlet->Flush();
  }
}

template <typename Message>
void Outputs::Write(std::string_view stream, int priority, const Message& message) {
  std::string line;
  const std::lock_guard lock(mutex_);
  for (const auto& [name, entry] : outlets_) {
    if (!entry.outlet || !name.starts_with(stream)) continue;
    if (line.empty()) line = Dump(ToEve(message));
    entry.outlet->Write(SyslogPrefix(stream, priority), line);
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
