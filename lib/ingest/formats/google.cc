// Google Cloud's VPC Flow Logs: entries of Cloud Logging, one to a line as a sink writes them, or
// in the array that gcloud and the Logs Explorer give. simdjson reads each entry; they are cut
// apart here, since it cannot stream an array that is still growing or does not fit in memory.
#include <array>

#include "lib/base/text.h"
#include "lib/ingest/formats/formats.h"
#include "lib/ingest/formats/json_line.h"
#include "lib/ingest/formats/row_pairing.h"

namespace driftgate {
namespace {

constexpr std::string_view kBetweenEntries = "[], \t\r\n\xef\xbb\xbf";

class GoogleParser final : public PairingParser {
 public:
  using PairingParser::PairingParser;

  // An entry ends at its closing brace or, if it is cut short, where a line begins the next.
  std::optional<RawLine> FirstRecordOf(std::string_view text, char /*ending*/) const override {
    const size_t begin = text.find_first_not_of(kBetweenEntries);
    // Other text, such as a line of gcloud's own, is a bad entry by itself.
    if (begin != std::string_view::npos && text[begin] != '{') {
      const size_t end = text.find('\n', begin);
      if (end == std::string_view::npos) return std::nullopt;
      return RawLine{text.substr(begin, end - begin), end, true};
    }
    int64_t depth = 0;
    for (size_t at = begin; at < text.size(); ++at) {
      if (text[at] == '"') at = EndOfJsonString(text, at);
      if (at == std::string_view::npos) break;
      depth += (text[at] == '{' ? 1 : 0) - (text[at] == '}' ? 1 : 0);
      if ((text[at] == '}' && depth <= 0) || text.substr(at).starts_with("\n{"))
        return RawLine{text.substr(begin, at + 1 - begin), at + 1, true};
    }
    return std::nullopt;
  }

  absl::Status Parse(std::string_view entry, int64_t number, FlowBatch& batch) override {
    FlowRecord& flow = decoder().Begin(number);
    if (entry.find_first_not_of(kBetweenEntries) == std::string_view::npos ||
        !json_.Read(entry, decoder().rows())) {
      return absl::OkStatus();
    }
    // Firewall logs have a connection too, but no reporter.
    if (fields_[kReporter].text.empty()) {
      decoder().rows().Skip("not_a_flow_event");
      return absl::OkStatus();
    }
    const bool dropped = fields_[kDisposition].text == "DROPPED";
    if (dropped && fields_[kInclusion].text == "INCLUDED") {
      decoder().rows().Skip("logged_twice");
      return absl::OkStatus();
    }
    ReadFlow(dropped, flow);
    ASSIGN_OR_RETURN(const bool readable, decoder().Finish());
    if (!readable) return absl::OkStatus();

    FlowRow row = FlowRow::Of(flow);
    row.observer = StableHash(fields_[kReporter].text);
    row.sampled = true;
    // A round trip is timed by the other end's acknowledgement.
    row.answered = !IsMissing(fields_[kRoundTrip].text);
    if (dropped) row.denied = row.record.ends[0];
    pairer().Add(std::move(row), batch);
    return absl::OkStatus();
  }

 private:
  enum Name : uint8_t {
    kInsertId,
    kSrcIp,
    kSrcPort,
    kDestIp,
    kDestPort,
    kProtocol,
    kStart,
    kEnd,
    kPacketsSent,
    kBytesSent,
    kPacketsDropped,
    kBytesDropped,
    kReporter,
    kRoundTrip,
    kDisposition,
    kInclusion,
    kNames,
  };

  void ReadFlow(bool dropped, FlowRecord& flow) {
    flow.start = decoder().Instant(fields_[kStart]);
    flow.end = decoder().Instant(fields_[kEnd]);
    flow.src_ip = decoder().Address(fields_[kSrcIp]);
    flow.dest_ip = decoder().Address(fields_[kDestIp]);
    decoder().Protocol(fields_[kProtocol]);
    decoder().Ports(fields_[kSrcPort], fields_[kDestPort]);
    flow.packets_fwd = Count(dropped ? kPacketsDropped : kPacketsSent);
    // Google counts payload only, so the shortest headers are added.
    const uint64_t headers =
        (flow.src_ip.bytes().size() == 4 ? 20 : 40) + (flow.proto == kTcp ? 20 : 8);
    flow.bytes_fwd = Count(dropped ? kBytesDropped : kBytesSent) + headers * *flow.packets_fwd;
    AssignText(fields_[kInsertId].text, flow.source_id);
  }

  // The entry of a connection of which no packet was sampled has no counters.
  uint64_t Count(Name name) {
    return IsMissing(fields_[name].text) ? 0 : decoder().Count(fields_[name], uint64_t{1} << 53);
  }

  std::array<LogField, kNames> fields_{{{"insertId"},
                                        {"jsonPayload.connection.src_ip"},
                                        {"jsonPayload.connection.src_port"},
                                        {"jsonPayload.connection.dest_ip"},
                                        {"jsonPayload.connection.dest_port"},
                                        {"jsonPayload.connection.protocol"},
                                        {"jsonPayload.start_time"},
                                        {"jsonPayload.end_time"},
                                        {"jsonPayload.packets_sent"},
                                        {"jsonPayload.bytes_sent"},
                                        {"jsonPayload.packets_dropped"},
                                        {"jsonPayload.bytes_dropped"},
                                        {"jsonPayload.reporter"},
                                        {"jsonPayload.rtt_msec"},
                                        {"jsonPayload.disposition"},
                                        {"jsonPayload.throughput_inclusion"}}};
  JsonLine json_{fields_};
};

bool LooksLikeGoogle(std::string_view head) {
  return HasJsonKey(head, "jsonPayload") && HasJsonKey(head, "reporter");
}

absl::StatusOr<std::unique_ptr<LineParser>> OpenGoogle(std::string_view /*head*/,
                                                       const std::string& file,
                                                       ReadContext& context) {
  context.Warn(
      "Google's flow logs sample packets: counts are estimates, and since many short connections "
      "are never logged, a scan, guessing or a beacon may be missed");
  return PairingParser::Open<GoogleParser>(context, RowReporter(context, file, "entry"));
}

}  // namespace

Format GoogleFormat() {
  return {.name = "google", .recognises = LooksLikeGoogle, .open_log = OpenGoogle};
}

}  // namespace driftgate
