#include "lib/incident/eve_alert.h"

#include <absl/strings/ascii.h>
#include <absl/time/time.h>

#include "lib/base/enum_name.h"
#include "lib/detect/detector.h"

namespace driftgate {
namespace {

std::string EveTime(const google::protobuf::Timestamp& time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E6S%z",
                          absl::FromUnixMicros(FromProto(time).time_since_epoch().count()),
                          absl::UTCTimeZone());
}

Json EveFlow(const v1::Flow& flow) {
  Json json = Json::object();
  if (flow.has_packets_fwd()) json["pkts_toserver"] = flow.packets_fwd();
  if (flow.has_packets_bwd()) json["pkts_toclient"] = flow.packets_bwd();
  if (flow.has_bytes_fwd()) json["bytes_toserver"] = flow.bytes_fwd();
  if (flow.has_bytes_bwd()) json["bytes_toclient"] = flow.bytes_bwd();
  if (flow.has_start()) json["start"] = EveTime(flow.start());
  if (flow.has_end()) json["end"] = EveTime(flow.end());
  return json;
}

// As Suricata has it: 1 is the worst.
int EveSeverity(v1::Severity severity) {
  return severity == v1::SEVERITY_HIGH ? 1 : (severity == v1::SEVERITY_MEDIUM ? 2 : 3);
}

Json EveSignature(const v1::Alert& alert) {
  const v1::IncidentNews& news = alert.incident();
  const absl::StatusOr<const Kind*> named = FindKind(news.finding().kind());
  const Kind& kind = *(named.ok() ? *named : FindKind(kModelKind).value());
  Json json = {{"action", "allowed"},
               {"gid", 1},
               {"signature_id", kind.signature_id},
               {"rev", kind.name == kModelKind ? alert.verdict().model_version() : 1},
               {"signature", fmt::format("driftgate: {}", kind.title)},
               {"category", kind.category},
               {"severity", alert.has_incident() ? EveSeverity(news.severity()) : 2}};
  if (!kind.technique.empty())
    json["metadata"] = {{"mitre_technique_id", Json::array({kind.technique})}};
  return json;
}

}  // namespace

Json ToEve(const v1::Alert& alert) {
  const v1::Flow& flow = alert.flow();
  Json json = {
      {"timestamp", EveTime(alert.has_incident() ? alert.incident().time() : alert.start())},
      {"event_type", "alert"}};
  if (!alert.sensor().empty()) json["host"] = alert.sensor();
  const bool icmp = flow.proto() == kIcmp || flow.proto() == kIcmp6;
  if (flow.has_src_ip()) json["src_ip"] = flow.src_ip();
  if (flow.has_src_port()) json[icmp ? "icmp_type" : "src_port"] = flow.src_port();
  if (flow.has_dest_ip()) json["dest_ip"] = flow.dest_ip();
  if (flow.has_dest_port() && !icmp) json["dest_port"] = flow.dest_port();
  if (flow.has_proto()) {
    json["proto"] =
        flow.proto() == kIcmp6 ? "IPv6-ICMP" : absl::AsciiStrToUpper(ProtocolName(flow.proto()));
  }
  if (flow.has_community_id()) json["community_id"] = flow.community_id();
  json["alert"] = EveSignature(alert);
  json["flow"] = EveFlow(flow);

  Json own = {{"flow_id", alert.verdict().flow_id()},
              {"score", alert.verdict().score()},
              {"model_version", alert.verdict().model_version()},
              {"count", alert.flows()},
              {"grouping", EnumName(alert.grouping())},
              {"start", EveTime(alert.start())},
              {"end", EveTime(alert.end())},
              {"dest_hosts", alert.dest_hosts()},
              {"dest_ports", alert.dest_ports()},
              {"features", Json::array()}};
  for (const v1::FeatureWeight& feature : alert.features())
    own["features"].push_back(ToJson(feature));
  if (flow.has_source_id()) own["source_id"] = flow.source_id();
  if (alert.has_incident()) {
    const v1::IncidentNews& news = alert.incident();
    own["incident"] = {{"id", news.id()},
                       {"host", news.host()},
                       {"severity", EnumName(news.severity())},
                       {"change", EnumName(news.change())}};
    if (news.has_host_name()) own["incident"]["host_name"] = news.host_name();
    own["finding"] = ToJson(news.finding());
  }
  if (alert.id() != 0) own["alert_id"] = alert.id();
  json["driftgate"] = std::move(own);
  return json;
}

Json ToEve(const v1::Event& event) {
  return {{"timestamp", EveTime(event.time())},
          {"event_type", "driftgate"},
          {"driftgate", ToJson(event)}};
}

}  // namespace driftgate
