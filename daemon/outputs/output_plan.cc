#include "daemon/outputs/output_plan.h"

#include <syslog.h>

#include "lib/base/text.h"
#include "lib/incident/incident.h"

namespace driftgate {
namespace {

void PlanLocalOutputs(const std::string& stream, int priority, const OutputOptions& options,
                      std::vector<OutputPlan>& plans) {
  const auto add = [&](const std::string& name, const std::string& path, auto make,
                       const std::string& before, const std::string& after) {
    if (path.empty()) return;
    plans.push_back({.key = name,
                     .name = name,
                     .path = path,
                     .setting = path,
                     .connect = [make, path] { return make(path); },
                     .shape =
                         [before, after](const Announcement& announcement) {
                           return before + Dump(announcement.eve) + after;
                         }});
  };
  add(stream + ".file", options.file, &FileDestination, "", "\n");
  add(stream + ".syslog", options.syslog, &SocketDestination,
      fmt::format("<{}>driftgate-{}: ", LOG_DAEMON | priority, stream), "");
}

std::string ShapeFor(const Receiver& receiver, const Announcement& announcement) {
  if (receiver.kind == Receiver::Kind::kSyslogServer)
    return SyslogMessage(announcement.eve, receiver.format == "octets");
  if (receiver.format == "slack") return Dump(SlackMessage(announcement));
  if (receiver.format == "teams") return Dump(TeamsMessage(announcement));
  return Dump(announcement.eve);
}

void PlanRemoteOutputs(std::string_view setting, Receiver::Kind kind,
                       const std::vector<std::string>& entries, std::vector<OutputPlan>& plans) {
  const auto make = kind == Receiver::Kind::kWebhook ? WebhookDestination : SyslogDestination;
  for (size_t i = 0; i < entries.size(); ++i) {
    // The setting has checked it.
    const Receiver receiver = Receiver::Parse(kind, entries[i]).value();
    plans.push_back(
        {.key = fmt::format("{}#{:016x}", setting, StableHash(receiver.url)),
         .name = fmt::format("{}#{}", setting, i + 1),
         .path = receiver.Shown(),
         .setting = fmt::format("{} {}", i, entries[i]),
         .least = receiver.severity.empty() ? v1::SEVERITY_INFO : *ParseSeverity(receiver.severity),
         .connect = [make, receiver] { return make(receiver); },
         .shape = std::bind_front(ShapeFor, receiver)});
  }
}

}  // namespace

std::vector<OutputPlan> PlanOutputs(const ServiceOptions& options) {
  std::vector<OutputPlan> plans;
  PlanLocalOutputs("alerts", LOG_WARNING, options.alerts, plans);
  PlanRemoteOutputs("alerts.syslog_servers", Receiver::Kind::kSyslogServer, options.syslog_servers,
                    plans);
  PlanRemoteOutputs("alerts.webhooks", Receiver::Kind::kWebhook, options.webhooks, plans);
  PlanLocalOutputs("events", LOG_NOTICE, options.events, plans);
  return plans;
}

std::string ConsoleUrl(const ServiceOptions& options) {
  if (const std::string& given = options.console_url; !given.empty())
    return given.substr(0, given.find_last_not_of('/') + 1);
  const std::string& listen = options.http.listen;
  const size_t colon = listen.rfind(':');
  if (colon == std::string::npos || listen.ends_with(":0")) return "";
  std::string host = listen.substr(0, colon);
  const bool loopback = host.starts_with("127.") || host == "[::1]" || host == "localhost";
  if (!loopback && !options.http.hosts.empty()) host = options.http.hosts.front();
  if (host == "0.0.0.0" || host == "[::]") return "";
  return fmt::format("{}://{}{}", options.tls.certificate.empty() ? "http" : "https", host,
                     listen.substr(colon));
}

}  // namespace driftgate
