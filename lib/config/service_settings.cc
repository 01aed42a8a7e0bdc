#include "lib/config/receiver.h"
#include "lib/config/sections.h"
#include "lib/incident/incident.h"

namespace driftgate {
namespace {

Binding Receivers(std::vector<std::string>& variable, Receiver::Kind kind) {
  Binding binding = Texts(variable);
  binding.set = [&variable, kind](const std::vector<std::string>& entries) {
    absl::Status checked = Receiver::ParseAll(kind, entries).status();
    if (checked.ok()) variable = entries;
    return checked;
  };
  binding.get_masked = [&variable, kind] {
    Json shown = Json::array();
    for (const std::string& entry : variable)
      shown.push_back(Receiver::Parse(kind, entry)->Shown());
    return Dump(shown);
  };
  return binding;
}

absl::Status CheckLeastSeverities(Receiver::Kind kind, const std::vector<std::string>& entries,
                                  const std::string& raised_from) {
  ASSIGN_OR_RETURN(const std::vector<Receiver> receivers, Receiver::ParseAll(kind, entries));
  for (const Receiver& receiver : receivers) {
    if (receiver.severity.empty() ||
        *ParseSeverity(receiver.severity) >= *ParseSeverity(raised_from))
      continue;
    return InvalidArgument("severity={} needs a lower alerts.severity: no alert is raised below {}",
                           receiver.severity, raised_from);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckOutputSettings(const ServiceOptions& service, const IncidentOptions& incidents) {
  if (service.alerts.syslog.find("://") != std::string::npos)
    return InvalidArgument("alerts.syslog is a socket's path; put a URL in alerts.syslog_servers");
  const std::string& console = service.console_url;
  if (!console.empty() && (console.find_first_of(" #?|") != std::string::npos ||
                           !Receiver::Parse(Receiver::Kind::kWebhook, console).ok()))
    return InvalidArgument("alerts.console_url must be like https://driftgate.example.org:8440");
  const std::string& least = incidents.alert_severity;
  RETURN_IF_ERROR(At("alerts.webhooks",
                     CheckLeastSeverities(Receiver::Kind::kWebhook, service.webhooks, least)));
  return At("alerts.syslog_servers",
            CheckLeastSeverities(Receiver::Kind::kSyslogServer, service.syslog_servers, least));
}

std::vector<Setting> DescribeService(ServiceOptions& service, IncidentOptions& incidents) {
  return {
      {"tls.certificate", Text(service.tls.certificate),
       "The certificate chain of every TCP listener, in PEM; required off loopback."},
      {"tls.key", Text(service.tls.key), "Its private key, in PEM."},
      {"tls.client_ca", Text(service.tls.client_ca),
       "If set, clients need a certificate that this authority signed, as well as a token."},

      {"api.calls_per_second", Whole(service.limits.calls_per_second, 1, kMillion),
       "The most calls of one token; it may save up two seconds' worth."},
      {"api.streams", Whole(service.limits.streams, 1, 64), "The most open streams of one token."},

      {"http.listen", Text(service.http.listen),
       "The address of the console, the HTTP API and /metrics, such as 127.0.0.1:8440; off if "
       "empty."},
      {"http.hosts", Texts(service.http.hosts),
       "The names that it is reached by, besides localhost and IP addresses."},

      {"alerts.file", Text(service.alerts.file), "A file that alerts are added to; none if empty."},
      {"alerts.syslog", Text(service.alerts.syslog),
       "Syslog's socket, such as /dev/log, to send them there; off if empty."},
      {"alerts.webhooks", Receivers(service.webhooks, Receiver::Kind::kWebhook),
       "URLs that alerts are posted to: Slack's, Teams' or any that takes JSON."},
      {"alerts.syslog_servers", Receivers(service.syslog_servers, Receiver::Kind::kSyslogServer),
       "Remote syslog servers, each tls://HOST:PORT or tcp://HOST:PORT."},
      {"alerts.console_url", Text(service.console_url),
       "The console's address in alerts' links; by default from http.listen and http.hosts."},
      {"alerts.severity", Choice(incidents.alert_severity, {"info", "low", "medium", "high"}),
       "An incident raises alerts once it is this severe."},
      {"alerts.group_seconds", Span(service.alert_span, std::chrono::seconds(1), 1, 3600),
       "Flows without addresses or times that alert within this time are one alert."},

      {"events.file", Text(service.events.file),
       "A file for drift, proposals, promotions and operator actions; none if empty."},
      {"events.syslog", Text(service.events.syslog), "Syslog's socket for them; off if empty."},
  };
}

}  // namespace driftgate
