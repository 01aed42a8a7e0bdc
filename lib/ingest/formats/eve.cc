#include "lib/ingest/formats/eve.h"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>

#include "lib/ingest/formats/json_line.h"

namespace driftgate {
namespace {

class EveParser final : public LineParser {
 public:
  EveParser(LogDecoder decoder, const InputOptions& options)
      : decoder_(std::move(decoder)), options_(options) {}

  const v1::FeatureSchema& schema() const override { return decoder_.schema(); }

  absl::Status Parse(std::string_view line, int64_t number, FlowBatch& batch) override {
    FlowRecord& flow = decoder_.Begin(number);
    if (!json_.Read(line, decoder_.rows())) return absl::OkStatus();
    const std::string_view type = fields_[kEventType].text;
    if (type == "flow") return AddFlow(flow, batch);
    if (type == "alert" && options_.on_signature) {
      HandOnAlert(flow);
    } else if (type.empty()) {
      decoder_.Reject(fields_[kEventType], "a type");
    } else {
      decoder_.rows().Skip("not_a_flow_event");
    }
    return absl::OkStatus();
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
    kSignatureId,
    kNames,
  };

  // The event's own `timestamp` says only when Suricata wrote it.
  absl::Status AddFlow(FlowRecord& flow, FlowBatch& batch) {
    ReadTuple(flow);
    flow.start = decoder_.Instant(fields_[kStart]);
    flow.end = decoder_.Instant(fields_[kEnd]);
    flow.packets_fwd = decoder_.Count(fields_[kPktsToServer]);
    flow.packets_bwd = decoder_.Count(fields_[kPktsToClient]);
    flow.bytes_fwd = decoder_.Count(fields_[kBytesToServer]);
    flow.bytes_bwd = decoder_.Count(fields_[kBytesToClient]);
    const std::string_view vlan = fields_[kVlan].text;
    const bool tagged = std::ranges::any_of(vlan, absl::ascii_isdigit);
    decoder_.RemoveLinkHeaders(tagged ? 1 + std::ranges::count(vlan, ',') : 0);
    return decoder_.Add(batch);
  }

  void HandOnAlert(FlowRecord& flow) {
    ReadTuple(flow);
    flow.start = decoder_.Instant(fields_[kTimestamp]);
    alert_.signature_id = static_cast<int64_t>(decoder_.Count(fields_[kSignatureId], UINT32_MAX));
    if (decoder_.spoiled()) return;
    alert_.flow = flow;
    options_.on_signature(alert_);
  }

  void ReadTuple(FlowRecord& flow) {
    flow.src_ip = decoder_.Address(fields_[kSrcIp]);
    flow.dest_ip = decoder_.Address(fields_[kDestIp]);
    decoder_.Protocol(fields_[kProto]);
    decoder_.Ports(fields_[kSrcPort], fields_[kDestPort]);
    if (IsIcmp(flow) && !fields_[kIcmpType].text.empty()) {
      decoder_.IcmpPorts(decoder_.Count(fields_[kIcmpType], UINT8_MAX),
                         decoder_.Count(fields_[kIcmpCode], UINT8_MAX));
    }
    AssignText(fields_[kFlowId].text, flow.source_id);
  }

  LogDecoder decoder_;
  const InputOptions& options_;
  std::array<LogField, kNames> fields_{{{"event_type"},
                                        {"timestamp"},
                                        {"flow_id"},
                                        {"vlan"},
                                        {"src_ip"},
                                        {"src_port"},
                                        {"dest_ip"},
                                        {"dest_port"},
                                        {"proto"},
                                        {"icmp_type"},
                                        {"icmp_code"},
                                        {"flow.start"},
                                        {"flow.end"},
                                        {"flow.pkts_toserver"},
                                        {"flow.pkts_toclient"},
                                        {"flow.bytes_toserver"},
                                        {"flow.bytes_toclient"},
                                        {"alert.signature_id"}}};
  JsonLine json_{fields_};
  SignatureAlert alert_;
};

}  // namespace

bool LooksLikeEve(std::string_view head) {
  return LooksLikeJson(head) && head.find("\"event_type\"") != std::string_view::npos;
}

absl::StatusOr<std::unique_ptr<LineParser>> OpenEve(std::string_view head, const std::string& file,
                                                    ReadContext& context) {
  RETURN_IF_ERROR(RequireJsonLines(head));
  ASSIGN_OR_RETURN(LogDecoder decoder, LogDecoder::ForLines(context, file));
  return std::make_unique<EveParser>(std::move(decoder), context.options);
}

}  // namespace driftgate
