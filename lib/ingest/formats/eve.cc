// Suricata's EVE log: `flow` events are flows, or else pairs of `netflow` events are. `dns`, `tls`,
// `quic`, `http` and `alert` events are sightings.
#include <algorithm>
#include <array>
#include <charconv>

#include <absl/strings/ascii.h>

#include "lib/ingest/formats/eve_halves.h"
#include "lib/ingest/formats/formats.h"
#include "lib/ingest/formats/json_line.h"

namespace driftgate {
namespace {

template <typename Number>
std::optional<Number> WholeNumber(std::string_view text, int base = 10) {
  Number number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

// Suricata names the types that it knows, and gives others by number. 0 if it is neither.
uint16_t DnsTypeOf(std::string_view name) {
  constexpr auto kTypes = std::to_array<std::pair<std::string_view, uint16_t>>(
      {{"A", 1},      {"NS", 2},     {"CNAME", 5},  {"SOA", 6},    {"NULL", 10},  {"PTR", 12},
       {"HINFO", 13}, {"MX", 15},    {"TXT", 16},   {"KEY", 25},   {"AAAA", 28},  {"SRV", 33},
       {"NAPTR", 35}, {"DS", 43},    {"SSHFP", 44}, {"RRSIG", 46}, {"NSEC", 47},  {"DNSKEY", 48},
       {"TLSA", 52},  {"SVCB", 64},  {"HTTPS", 65}, {"SPF", 99},   {"TKEY", 249}, {"TSIG", 250},
       {"IXFR", 251}, {"AXFR", 252}, {"ANY", 255},  {"URI", 256},  {"CAA", 257}});
  const auto known = std::ranges::find(kTypes, name, &decltype(kTypes)::value_type::first);
  return known != kTypes.end() ? known->second : WholeNumber<uint16_t>(name).value_or(0);
}

class EveParser final : public LineParser {
 public:
  EveParser(LogDecoder decoder, const InputOptions& options, bool has_flow_events)
      : decoder_(std::move(decoder)), options_(options), has_flow_events_(has_flow_events) {}

  const v1::FeatureSchema& schema() const override { return decoder_.schema(); }

  absl::Status Parse(std::string_view line, int64_t number, FlowBatch& batch) override {
    FlowRecord& flow = decoder_.Begin(number);
    if (!json_.Read(line, decoder_.rows())) return absl::OkStatus();
    const std::string_view type = Text(kEventType);
    const bool sightings = options_.sightings;
    if ((type == "dns" || type == "netflow") && decoder_.rows().Defer()) return absl::OkStatus();
    if (type != "dns") lookups_.EndAnswer(batch);
    if (type == "flow") return AddFlow(flow, batch);
    if (type == "netflow" && !has_flow_events_) return AddOneWay(flow, batch);
    if (type == "alert" && sightings) {
      AddAlert(flow, batch);
    } else if (type == "dns" && sightings) {
      AddDns(batch);
    } else if ((type == "tls" || type == "quic") && sightings) {
      AddServerName(v1::NAME_SOURCE_TLS, Text(type == "tls" ? kTlsName : kQuicName), batch);
    } else if (type == "http" && sightings) {
      AddServerName(v1::NAME_SOURCE_HTTP, Text(kHttpHost), batch);
    } else if (type.empty()) {
      decoder_.Reject(fields_[kEventType], "a type");
    } else {
      decoder_.rows().Skip("not_a_flow_event");
    }
    return absl::OkStatus();
  }

  bool can_run_ahead() const override { return true; }
  bool Admit(const FlowRecord* flow, FlowBatch& batch) override {
    lookups_.EndAnswer(batch);
    if (flow != nullptr) EndHalves(*flow, batch);
    return true;
  }

  bool HoldsBack() const override { return !lookups_.empty() || !one_way_.empty(); }
  void Flush(FlowBatch& batch, size_t limit) override {
    lookups_.Flush(batch, limit);
    while (!one_way_.empty() && !batch.full(limit)) decoder_.Add(one_way_.TakeOldest(), batch);
  }

  std::string State() const override {
    internal::HeldEveEvents held;
    lookups_.Save(held);
    one_way_.Save(held);
    held.set_has_flow_events(has_flow_events_);
    return held.SerializeAsString();
  }
  void Resume(std::string_view state) override {
    internal::HeldEveEvents held;
    if (!held.ParseFromString(std::string(state))) return;
    lookups_.Restore(held);
    one_way_.Restore(held);
    has_flow_events_ = has_flow_events_ || held.has_flow_events();
  }

 private:
  enum Name : uint8_t {
    kEventType,
    kTimestamp,
    kFlowId,
    kVlan,
    kSrcIp,
    kSrcPort,
    kDestIp,
    kDestPort,
    kProto,
    kIcmpType,
    kIcmpCode,
    kStart,
    kEnd,
    kPktsToServer,
    kPktsToClient,
    kBytesToServer,
    kBytesToClient,
    kFlagsToServer,
    kFlagsToClient,
    kOneWayStart,
    kOneWayEnd,
    kOneWayPkts,
    kOneWayBytes,
    kFlags,
    kSignatureId,
    kSignature,
    kCategory,
    kSeverity,
    kDnsVersion,
    kDnsType,
    kDnsId,
    kDnsName,
    kDnsRecordType,
    kDnsCode,
    kDnsQueries,
    kDnsAnswers,
    kDnsGroupedV4,
    kDnsGroupedV6,
    kDnsData,
    kTlsName,
    kQuicName,
    kHttpHost,
    kNames,
  };

  static std::array<LogField, kNames> Fields() {
    constexpr std::array<std::string_view, kNames> kFieldNames = {"event_type",
                                                                  "timestamp",
                                                                  "flow_id",
                                                                  "vlan",
                                                                  "src_ip",
                                                                  "src_port",
                                                                  "dest_ip",
                                                                  "dest_port",
                                                                  "proto",
                                                                  "icmp_type",
                                                                  "icmp_code",
                                                                  "flow.start",
                                                                  "flow.end",
                                                                  "flow.pkts_toserver",
                                                                  "flow.pkts_toclient",
                                                                  "flow.bytes_toserver",
                                                                  "flow.bytes_toclient",
                                                                  "tcp.tcp_flags_ts",
                                                                  "tcp.tcp_flags_tc",
                                                                  "netflow.start",
                                                                  "netflow.end",
                                                                  "netflow.pkts",
                                                                  "netflow.bytes",
                                                                  "tcp.tcp_flags",
                                                                  "alert.signature_id",
                                                                  "alert.signature",
                                                                  "alert.category",
                                                                  "alert.severity",
                                                                  "dns.version",
                                                                  "dns.type",
                                                                  "dns.id",
                                                                  "dns.rrname",
                                                                  "dns.rrtype",
                                                                  "dns.rcode",
                                                                  "dns.queries",
                                                                  "dns.answers",
                                                                  "dns.grouped.A",
                                                                  "dns.grouped.AAAA",
                                                                  "dns.rdata",
                                                                  "tls.sni",
                                                                  "quic.sni",
                                                                  "http.hostname"};
    std::array<LogField, kNames> fields;
    for (size_t i = 0; i < kNames; ++i) fields[i].name = kFieldNames[i];
    return fields;
  }

  std::string_view Text(Name name) const { return fields_[name].text; }

  // The event's own `timestamp` says only when Suricata wrote it.
  absl::Status AddFlow(FlowRecord& flow, FlowBatch& batch) {
    ReadTuple(flow);
    flow.start = decoder_.Instant(fields_[kStart]);
    flow.end = decoder_.Instant(fields_[kEnd]);
    flow.packets_fwd = decoder_.Count(fields_[kPktsToServer]);
    flow.packets_bwd = decoder_.Count(fields_[kPktsToClient]);
    flow.bytes_fwd = decoder_.Count(fields_[kBytesToServer]);
    flow.bytes_bwd = decoder_.Count(fields_[kBytesToClient]);
    RemoveLinkHeaders();
    const auto client = WholeNumber<uint8_t>(Text(kFlagsToServer), 16);
    const auto server = WholeNumber<uint8_t>(Text(kFlagsToClient), 16);
    if (flow.proto == kTcp && client && server) flow.outcome = OutcomeOfFlags(*client, *server);
    EndHalves(flow, batch);
    return decoder_.Add(batch);
  }

  void EndHalves(const FlowRecord& flow, FlowBatch& batch) {
    has_flow_events_ = true;
    if (!one_way_.empty()) one_way_.clear();
    if (!lookups_.empty()) lookups_.EndFlow(flow.source_id, batch);
  }

  absl::Status AddOneWay(FlowRecord& flow, FlowBatch& batch) {
    ReadTuple(flow);
    flow.start = decoder_.Instant(fields_[kOneWayStart]);
    flow.end = decoder_.Instant(fields_[kOneWayEnd]);
    flow.packets_fwd = decoder_.Count(fields_[kOneWayPkts]);
    flow.bytes_fwd = decoder_.Count(fields_[kOneWayBytes]);
    flow.packets_bwd = flow.bytes_bwd = 0;
    RemoveLinkHeaders();
    ASSIGN_OR_RETURN(const bool is_sound, decoder_.Finish());
    if (!is_sound) return absl::OkStatus();
    const auto flags = flow.proto == kTcp ? WholeNumber<uint8_t>(Text(kFlags), 16) : std::nullopt;
    if (const std::optional<FlowRecord> whole = one_way_.Add({flow, flags}))
      decoder_.Add(*whole, batch);
    return absl::OkStatus();
  }

  void RemoveLinkHeaders() {
    const bool tagged = std::ranges::any_of(Text(kVlan), absl::ascii_isdigit);
    decoder_.RemoveLinkHeaders(tagged ? 1 + std::ranges::count(Text(kVlan), ',') : 0);
  }

  void AddAlert(FlowRecord& flow, FlowBatch& batch) {
    ReadTuple(flow);
    flow.start = decoder_.Instant(fields_[kTimestamp]);
    SignatureAlert alert{
        .flow = flow,
        .signature_id = static_cast<int64_t>(decoder_.Count(fields_[kSignatureId], UINT32_MAX)),
        .severity = WholeNumber<uint8_t>(Text(kSeverity)).value_or(0)};
    if (decoder_.spoiled()) return;
    AssignText(Text(kSignature), alert.signature);
    AssignText(Text(kCategory), alert.category);
    batch.Note(std::move(alert));
  }

  void AddServerName(v1::NameSource source, std::string_view text, FlowBatch& batch) {
    std::optional<std::string> name = text == "null" ? std::nullopt : CleanName(text);
    if (!name) return;
    NameSighting seen{.source = source,
                      .time = decoder_.Instant(fields_[kTimestamp]),
                      .client = decoder_.Address(fields_[kSrcIp]),
                      .name = *std::move(name),
                      .addresses = {decoder_.Address(fields_[kDestIp])}};
    if (!decoder_.spoiled()) batch.Note(std::move(seen));
  }

  // Format 3 has the question in `queries`, and earlier formats have it in the event itself.
  std::string Question(Name in_event, std::string_view key) {
    if (Text(kDnsQueries).empty()) return std::string(Text(in_event));
    std::vector<std::string> values = json_.StringsIn(fields_[kDnsQueries], key);
    return values.empty() ? "" : std::move(values.front());
  }

  void AddDns(FlowBatch& batch) {
    const bool is_answer = Text(kDnsType) == "answer" || Text(kDnsType) == "response";
    NameSighting seen{.time = decoder_.Instant(fields_[kTimestamp]),
                      .client = decoder_.Address(fields_[kSrcIp]),
                      .name = CleanName(Question(kDnsName, "rrname")).value_or(""),
                      .resolver = decoder_.Address(fields_[kDestIp]),
                      .query_type = DnsTypeOf(Question(kDnsRecordType, "rrtype"))};
    if (decoder_.spoiled()) return;
    DnsLookups::Key key("", WholeNumber<uint16_t>(Text(kDnsId)).value_or(0));
    AssignText(Text(kFlowId), key.first);
    if (!is_answer) {
      if (!seen.name.empty()) lookups_.Query(key, std::move(seen), batch);
      return;
    }
    // Some versions give an answer the direction of its packet, and others that of its flow.
    if (Text(kSrcPort) == "53" && Text(kDestPort) != "53") std::swap(seen.client, seen.resolver);
    seen.no_such_name = Text(kDnsCode) == "NXDOMAIN";
    AddAddresses(json_.StringsIn(fields_[kDnsAnswers], "rdata"), seen);
    AddAddresses(json_.StringsIn(fields_[kDnsGroupedV4]), seen);
    AddAddresses(json_.StringsIn(fields_[kDnsGroupedV6]), seen);
    AddAddresses({std::string(Text(kDnsData))}, seen);
    const bool is_format_1 = Text(kDnsVersion).empty() && Text(kDnsAnswers).empty();
    lookups_.Answer(key, seen, is_format_1, batch);
  }

  void ReadTuple(FlowRecord& flow) {
    flow.src_ip = decoder_.Address(fields_[kSrcIp]);
    flow.dest_ip = decoder_.Address(fields_[kDestIp]);
    decoder_.Protocol(fields_[kProto]);
    decoder_.Ports(fields_[kSrcPort], fields_[kDestPort]);
    if (IsIcmp(flow) && !Text(kIcmpType).empty()) {
      decoder_.IcmpPorts(decoder_.Count(fields_[kIcmpType], UINT8_MAX),
                         decoder_.Count(fields_[kIcmpCode], UINT8_MAX));
    }
    AssignText(Text(kFlowId), flow.source_id);
  }

  LogDecoder decoder_;
  const InputOptions& options_;
  std::array<LogField, kNames> fields_ = Fields();
  JsonLine json_{fields_};
  // If so, `netflow` events only repeat them.
  bool has_flow_events_;
  DnsLookups lookups_;
  OneWayFlows one_way_;
};

bool LooksLikeEve(std::string_view head) { return HasJsonKey(head, "event_type"); }

absl::StatusOr<std::unique_ptr<LineParser>> OpenEve(std::string_view head, const std::string& file,
                                                    ReadContext& context) {
  RETURN_IF_ERROR(RequireJsonLines(head));
  ASSIGN_OR_RETURN(LogDecoder decoder, LogDecoder::ForLines(context, file));
  const bool has_flow_events = head.find(R"("event_type":"flow")") != std::string_view::npos;
  return std::make_unique<EveParser>(std::move(decoder), context.options, has_flow_events);
}

}  // namespace

Format EveFormat() { return {.name = "eve", .recognises = LooksLikeEve, .open_log = OpenEve}; }

}  // namespace driftgate
