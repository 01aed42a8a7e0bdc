#include "lib/ingest/formats/log_decoder.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "lib/base/text.h"
#include "lib/capture/packet.h"
#include "lib/flow/community_id.h"

namespace driftgate {
namespace {

constexpr PacketStats kNoPackets;

// The rarer protocols, as Suricata and Argus name them.
std::optional<uint8_t> RareProtocol(std::string_view name) {
  constexpr auto kNumbers = std::to_array<std::pair<std::string_view, uint8_t>>({{"hopopt", 0},
                                                                                 {"ip", 0},
                                                                                 {"ip-in-ip", 4},
                                                                                 {"ipencap", 4},
                                                                                 {"ipnip", 4},
                                                                                 {"egp", 8},
                                                                                 {"dccp", 33},
                                                                                 {"ipv6", 41},
                                                                                 {"ipv6-route", 43},
                                                                                 {"ipv6-frag", 44},
                                                                                 {"rsvp", 46},
                                                                                 {"ipv6-nonxt", 59},
                                                                                 {"ipv6-opts", 60},
                                                                                 {"eigrp", 88},
                                                                                 {"ospfigp", 89},
                                                                                 {"etherip", 97},
                                                                                 {"ipcomp", 108},
                                                                                 {"l2tp", 115},
                                                                                 {"udplite", 136}});
  for (const auto& [known, number] : kNumbers) {
    if (IsOneOf(name, {known})) return number;
  }
  return std::nullopt;
}

}  // namespace

v1::Outcome OutcomeOfFlags(uint8_t client, uint8_t server) {
  if ((server & kSyn) != 0) return v1::OUTCOME_ANSWERED;
  if ((client & kSyn) == 0) return v1::OUTCOME_MIDSTREAM;
  if ((server & (kPsh | kFin)) != 0) return v1::OUTCOME_ANSWERED;
  // A client acknowledges only what it has received, though its reset may carry ACK too.
  const bool acknowledged =
      (client & kAck) != 0 && ((client & (kPsh | kFin)) != 0 || ((client | server) & kRst) == 0);
  if (acknowledged) return v1::OUTCOME_ANSWERED;
  if ((server & kRst) != 0) return v1::OUTCOME_REFUSED;
  return (server & kAck) != 0 ? v1::OUTCOME_ANSWERED : v1::OUTCOME_UNANSWERED;
}

void AddAddresses(const std::vector<std::string>& answers, NameSighting& lookup) {
  for (const std::string& answer : answers) {
    if (lookup.addresses.size() == kMaxNamedAddresses) return;
    const std::optional<IpAddress> address = IpAddress::Parse(answer);
    if (address && std::ranges::count(lookup.addresses, *address) == 0)
      lookup.addresses.push_back(*address);
  }
}

LogDecoder::LogDecoder(const FeatureSet& features, RowReporter rows, TimeParser times,
                       char decimal_mark, const InputOptions& options)
    : features_(&features),
      schema_(features.Schema()),
      rows_(std::move(rows)),
      times_(std::move(times)),
      decimal_mark_(decimal_mark),
      link_header_bytes_(options.link_header_bytes),
      needs_features_(options.needs_features) {}

absl::StatusOr<LogDecoder> LogDecoder::Create(ReadContext& context, RowReporter rows,
                                              TimeParser times, char decimal_mark) {
  ASSIGN_OR_RETURN(const FeatureSet* features,
                   ChooseFeatureSet(context.options, context.expected(), /*sees_packets=*/false));
  return LogDecoder(*features, std::move(rows), std::move(times), decimal_mark, context.options);
}

absl::StatusOr<LogDecoder> LogDecoder::ForLines(ReadContext& context, const std::string& file) {
  const CsvOptions& options = context.options.csv;
  ASSIGN_OR_RETURN(TimeParser times,
                   TimeParser::Create(options.date_order, options.timezone, "epoch"));
  return Create(context, RowReporter(context, file, "line"), std::move(times));
}

FlowRecord& LogDecoder::Begin(int64_t number) {
  rows_.MoveTo(number);
  spoiled_ = false;
  record_.Clear();
  return record_;
}

[[gnu::noinline]] void LogDecoder::Reject(const LogField& field, std::string_view what) {
  if (std::exchange(spoiled_, true)) return;
  if (IsMissing(field.text)) {
    rows_.Skip("missing_field", [&] { return fmt::format("it has no {}", Quote(field.name)); });
  } else {
    rows_.Skip("unreadable_field", [&] {
      return fmt::format("{} holds {}, which is not {}", Quote(field.name), Quote(field.text),
                         what);
    });
  }
}

IpAddress LogDecoder::Address(const LogField& field) {
  const std::optional<IpAddress> address = IpAddress::Parse(field.text);
  if (!address) {
    Reject(field, "an IP address");
  } else if (!record_.src_ip.empty() && record_.src_ip.bytes().size() != address->bytes().size()) {
    Reject(field, "of the source's IP version");
  }
  return address.value_or(IpAddress());
}

uint64_t LogDecoder::Count(const LogField& field, uint64_t most) {
  uint64_t count = 0;
  const auto [end, error] = std::from_chars(field.text.begin(), field.text.end(), count);
  if (error == std::errc() && end == field.text.end() && count <= most) return count;
  // Another tool may have written it again as 80.0, 1,200 or 0x50.
  const double value = ParseNumberOrHex(field.text, decimal_mark_).value_or(-1);
  if (value >= 0 && value <= static_cast<double>(most) && value == std::floor(value))
    return static_cast<uint64_t>(value);
  Reject(field, most == INT64_MAX ? "a count" : fmt::format("a whole number up to {}", most));
  return 0;
}

[[gnu::flatten]] Time LogDecoder::Instant(const LogField& field) {
  const absl::StatusOr<std::optional<Time>> time = times_.Parse(field.text, decimal_mark_);
  if (times_.has_learnt_order()) rows_.Defer();
  if (!time.ok()) {
    ambiguity_.Update(time.status());
    spoiled_ = true;
    return {};
  }
  if (!*time) Reject(field, "an epoch time or a date and time");
  return time->value_or(Time());
}

[[gnu::flatten]] Time LogDecoder::After(const LogField& duration) {
  const Time start = *record_.start;
  const double seconds = ParseNumber(duration.text, decimal_mark_).value_or(NAN);
  if (FromEpochSeconds(ToSeconds(start.time_since_epoch()) + seconds))
    return start + FromSeconds(seconds);
  Reject(duration, "a number of seconds");
  return start;
}

void LogDecoder::Protocol(const LogField& field) {
  if (field.text.empty()) Reject(field, "a protocol");
  record_.proto = ParseProtocolCell(field.text, decimal_mark_);
  if (!record_.proto) record_.proto = RareProtocol(field.text);
  if (record_.proto || spoiled_) return;
  rows_.Adjust("unknown_protocol", [&] {
    return fmt::format("{} is no known protocol, so the flow has no ports", Quote(field.text));
  });
}

void LogDecoder::Ports(const LogField& src, const LogField& dest) {
  if (!HasPorts(record_)) return;
  record_.src_port = Count(src, UINT16_MAX);
  record_.dest_port = Count(dest, UINT16_MAX);
}

void LogDecoder::IcmpPorts(uint8_t type, uint8_t code) {
  record_.src_port = type;
  record_.dest_port = IcmpCounterpart(*record_.proto, type).value_or(code);
}

void LogDecoder::RemoveLinkHeaders(size_t vlan_tags) {
  if (spoiled_) return;
  constexpr uint64_t kLeastIpBytes = 20;
  const uint64_t header = link_header_bytes_ + 4 * vlan_tags;
  const auto remove = [&](uint64_t packets, uint64_t& bytes) {
    if (bytes / (header + kLeastIpBytes) >= packets) {
      bytes -= header * packets;
      return;
    }
    rows_.Adjust("link_header_kept", [&] {
      return fmt::format(
          "{} bytes are too few for {} with {} bytes of link header; set logs.link_header_bytes",
          bytes, Counted(static_cast<int64_t>(packets), "packet"), header);
    });
  };
  remove(*record_.packets_fwd, *record_.bytes_fwd);
  remove(*record_.packets_bwd, *record_.bytes_bwd);
}

absl::Status LogDecoder::Add(FlowBatch& batch) {
  ASSIGN_OR_RETURN(const bool is_sound, Finish());
  if (is_sound) Add(record_, batch);
  return absl::OkStatus();
}

absl::StatusOr<bool> LogDecoder::Finish() {
  if (spoiled_) {
    RETURN_IF_ERROR(rows_.Here(std::exchange(ambiguity_, absl::OkStatus())));
    return false;
  }
  if (*record_.end < *record_.start) {
    rows_.Adjust("end_before_start");
    record_.end = record_.start;
  }
  if (record_.source_id.empty() && !rows_.Defer())
    record_.source_id = std::to_string(rows_.number());
  return true;
}

void LogDecoder::Add(const FlowRecord& flow, FlowBatch& batch) const {
  const size_t row = batch.Add();
  batch.record(row) = flow;
  ComputeFeatures(batch, row);
}

void LogDecoder::ComputeFeatures(FlowBatch& batch, size_t row) const {
  if (needs_features_) features_->Compute(batch.record(row), kNoPackets, batch.numbers(row));
}

}  // namespace driftgate
