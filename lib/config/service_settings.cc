#include "lib/config/sections.h"

namespace driftgate {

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
