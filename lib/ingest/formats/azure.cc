// Azure's virtual network flow logs, and the older ones of network security groups.
//
// An hour's log is one JSON document, which grows while the hour lasts and may not fit in memory.
// All that it says of traffic is in strings such as "1772445600000,10.0.0.1,10.0.0.2,40000,443,6,O,
// E,NX,5,670,4,1256". So these tuples are picked out of the text, and the rest is not parsed.
#include <algorithm>
#include <array>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include "lib/base/text.h"
#include "lib/ingest/formats/formats.h"
#include "lib/ingest/formats/json_line.h"
#include "lib/ingest/formats/row_pairing.h"

namespace driftgate {
namespace {

// `quoted` is a JSON string.
bool IsFlowTuple(std::string_view quoted) {
  return quoted.size() > 2 && quoted.front() == '"' && quoted.back() == '"' &&
         absl::ascii_isdigit(Trim(quoted.substr(1)).front()) && std::ranges::count(quoted, ',') > 2;
}

class AzureParser final : public PairingParser {
 public:
  using PairingParser::PairingParser;

  std::optional<RawLine> FirstRecordOf(std::string_view text, char /*ending*/) const override {
    const size_t open = text.find('"');
    const size_t close = open == std::string_view::npos ? open : EndOfJsonString(text, open);
    if (close == std::string_view::npos) return std::nullopt;
    const std::string_view quoted = text.substr(open, close + 1 - open);
    const bool is_tuple = IsFlowTuple(quoted);
    return RawLine{is_tuple ? quoted : std::string_view(), close + 1, is_tuple};
  }

  absl::Status Parse(std::string_view text, int64_t number, FlowBatch& batch) override {
    FlowRecord& flow = decoder().Begin(number);
    if (!IsFlowTuple(text)) {
      // This is what follows the document's last string.
      if (!Trim(text).ends_with('}') && !Trim(text).ends_with(']'))
        decoder().rows().Skip("bad_json", [] { return "the file is cut short there"; });
      return absl::OkStatus();
    }
    cells_ = absl::StrSplit(absl::string_view(text.data() + 1, text.size() - 2), ',');
    if (cells_.size() != kState && cells_.size() != kNames) {
      decoder().rows().Skip("wrong_column_count",
                            [&] { return Quote(text) + " has neither 8 nor 13 fields"; });
      return absl::OkStatus();
    }
    ReadEnds(flow);
    const LogField state = Get(IsOneOf(Get(kDecision).text, {"A"}) ? kState : kDecision);
    const bool is_later = IsOneOf(state.text, {"C", "E"});
    if (!is_later && !IsOneOf(state.text, {"B", "D", ""})) decoder().Reject(state, "B, C, E or D");
    if (is_later && !Get(kPacketsSent).text.empty()) ReadCounters(flow);
    ASSIGN_OR_RETURN(const bool readable, decoder().Finish());
    if (!readable) return absl::OkStatus();

    FlowRow row = FlowRow::Of(flow);
    row.record.is_biflow = true;
    row.record.initiator = 0;
    // Between two machines, one logs the flow as outbound and the other as inbound.
    row.observer = StableHash(Get(kDirection).text);
    row.part = is_later ? FlowRow::Part::kLater : FlowRow::Part::kBeginning;
    if (IsOneOf(state.text, {"D"})) row.denied = row.record.ends[0];
    pairer().Add(std::move(row), batch);
    return absl::OkStatus();
  }

 private:
  // The two kinds of log differ in the two fields after the direction. A security group's has the
  // decision (Allow or Deny) and, from version 2, the state (Begin, Continue or End). A virtual
  // network's has the state (one of those three, or Deny) and whether the flow was encrypted.
  enum Name : uint8_t {
    kTime,
    kSrcIp,
    kDestIp,
    kSrcPort,
    kDestPort,
    kProtocol,
    kDirection,
    kDecision,
    kState,
    kPacketsSent,
    kBytesSent,
    kPacketsReceived,
    kBytesReceived,
    kNames,
  };

  LogField Get(Name name) const {
    static constexpr std::array<std::string_view, kNames> kFieldNames = {
        "time",       "source IP",        "destination IP", "source port", "destination port",
        "protocol",   "direction",        "decision",       "state",       "packets sent",
        "bytes sent", "packets received", "bytes received"};
    const absl::string_view cell = name < cells_.size() ? cells_[name] : "";
    return {kFieldNames[name], Trim({cell.data(), cell.size()})};
  }

  void ReadEnds(FlowRecord& flow) {
    flow.start = flow.end = decoder().Instant(Get(kTime));
    flow.src_ip = decoder().Address(Get(kSrcIp));
    flow.dest_ip = decoder().Address(Get(kDestIp));
    LogField protocol = Get(kProtocol);
    if (IsOneOf(protocol.text, {"T"})) protocol.text = "tcp";
    if (IsOneOf(protocol.text, {"U"})) protocol.text = "udp";
    decoder().Protocol(protocol);
    decoder().Ports(Get(kSrcPort), Get(kDestPort));
  }

  void ReadCounters(FlowRecord& flow) {
    flow.packets_fwd = decoder().Count(Get(kPacketsSent));
    flow.bytes_fwd = decoder().Count(Get(kBytesSent));
    flow.packets_bwd = decoder().Count(Get(kPacketsReceived));
    flow.bytes_bwd = decoder().Count(Get(kBytesReceived));
    // Azure counts an empty TCP segment as 54 or 66 bytes, which includes Ethernet's header.
    decoder().RemoveLinkHeaders();
  }

  std::vector<absl::string_view> cells_;
};

bool LooksLikeAzure(std::string_view head) {
  return HasJsonKey(head, "flowTuples") || HasJsonKey(head, "flowLogGUID") ||
         HasJsonKey(head, "NetworkSecurityGroupFlowEvent");
}

absl::StatusOr<std::unique_ptr<LineParser>> OpenAzure(std::string_view /*head*/,
                                                      const std::string& file,
                                                      ReadContext& context) {
  return PairingParser::Open<AzureParser>(context, RowReporter(context, file, "tuple"));
}

}  // namespace

Format AzureFormat() {
  return {.name = "azure", .recognises = LooksLikeAzure, .open_log = OpenAzure};
}

}  // namespace driftgate
