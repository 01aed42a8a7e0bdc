#include "lib/ingest/formats/argus.h"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>

#include "lib/base/text.h"
#include "lib/ingest/formats/flow_table.h"
#include "lib/ingest/formats/log_decoder.h"

namespace driftgate {
namespace {

// Where a table keeps the fields that ra can print.
class ArgusColumns {
 public:
  enum Name : uint8_t {
    kStartTime,
    kLastTime,
    kDur,
    kProto,
    kSrcAddr,
    kSport,
    kDstAddr,
    kDport,
    kTotPkts,
    kSrcPkts,
    kDstPkts,
    kTotBytes,
    kSrcBytes,
    kDstBytes,
    kLabel,
    kFamily,
    kNames,
  };

  ArgusColumns(const TextRow& header, const CsvOptions& options) {
    if (!options.label_column.empty()) names_[kLabel] = options.label_column;
    if (!options.family_column.empty()) names_[kFamily] = options.family_column;
    for (size_t i = 0; i < kNames; ++i) {
      const auto found = std::ranges::find(header, FoldName(names_[i]), FoldName);
      if (found != header.end()) columns_[i] = found - header.begin();
    }
  }

  std::optional<size_t> column(Name name) const { return columns_[name]; }
  bool Has(Name name) const { return columns_[name].has_value(); }
  LogField Of(Cells cells, Name name) const {
    return {names_[name], Has(name) ? cells[*columns_[name]] : std::string_view()};
  }

  // What the counter features need and the table lacks.
  std::vector<std::string> Lacking() const {
    std::vector<std::string> lacking;
    for (const Name name :
         {kStartTime, kProto, kSrcAddr, kSport, kDstAddr, kDport, kSrcPkts, kSrcBytes}) {
      if (!Has(name)) lacking.emplace_back(names_[name]);
    }
    for (const auto& [name, other] :
         {std::pair(kDur, kLastTime), {kDstPkts, kTotPkts}, {kDstBytes, kTotBytes}}) {
      if (!Has(name) && !Has(other)) lacking.emplace_back(names_[name]);
    }
    return lacking;
  }

 private:
  std::array<std::string_view, kNames> names_{"StartTime", "LastTime", "Dur",     "Proto",
                                              "SrcAddr",   "Sport",    "DstAddr", "Dport",
                                              "TotPkts",   "SrcPkts",  "DstPkts", "TotBytes",
                                              "SrcBytes",  "DstBytes", "Label",   "DetailedLabel"};
  std::array<std::optional<size_t>, kNames> columns_;
};

class ArgusParser final : public RowParser {
 public:
  ArgusParser(const ArgusColumns& columns, LogDecoder decoder)
      : columns_(columns), decoder_(std::move(decoder)) {}

  const v1::FeatureSchema& schema() const override { return decoder_.schema(); }

  absl::Status Parse(Cells cells, int64_t row, int64_t ordinal, FlowBatch& batch) override {
    cells_ = cells;
    FlowRecord& flow = decoder_.Begin(row);
    if (!IsIp()) {
      decoder_.rows().Skip("not_ip");
      return absl::OkStatus();
    }
    flow.start = decoder_.Instant(Get(kStartTime));
    flow.end = columns_.Has(kDur) ? decoder_.After(Get(kDur)) : decoder_.Instant(Get(kLastTime));
    flow.src_ip = decoder_.Address(Get(kSrcAddr));
    flow.dest_ip = decoder_.Address(Get(kDstAddr));
    ReadProtocol(flow);
    flow.packets_fwd = decoder_.Count(Get(kSrcPkts));
    flow.packets_bwd = Backward(kDstPkts, kTotPkts, *flow.packets_fwd);
    flow.bytes_fwd = decoder_.Count(Get(kSrcBytes));
    flow.bytes_bwd = Backward(kDstBytes, kTotBytes, *flow.bytes_fwd);
    decoder_.RemoveLinkHeaders();
    flow.source_id = std::to_string(ordinal);
    if (columns_.Has(kLabel) && !decoder_.spoiled())
      decoder_.rows().Label(Get(kLabel).text, Get(kFamily).text, flow);
    return decoder_.Add(batch);
  }

 private:
  using enum ArgusColumns::Name;

  LogField Get(ArgusColumns::Name name) const { return columns_.Of(cells_, name); }

  // Argus also reports on itself ("man"), on ARP, and on conversations between MAC addresses.
  bool IsIp() const {
    const std::string_view address = Get(kSrcAddr).text;
    const bool is_mac =
        address.size() == 17 && std::ranges::count(address, ':') == 5 && !IpAddress::Parse(address);
    return !is_mac && !IsOneOf(Get(kProto).text, {"man", "arp", "rarp", "llc"});
  }

  void ReadProtocol(FlowRecord& flow) {
    LogField proto = Get(kProto);
    // It names some protocols that it recognises inside UDP.
    if (IsOneOf(proto.text, {"rtp", "rtcp", "udt"})) proto.text = "udp";
    decoder_.Protocol(proto);
    const LogField sport = Get(kSport);
    const LogField dport = Get(kDport);
    for (const LogField& port : {sport, dport}) {
      if (HasPorts(flow) && !port.text.empty() && absl::ascii_isalpha(port.text.front()))
        decoder_.Reject(port, "a port number; run ra with -n");
    }
    decoder_.Ports(sport, dport);
    if (!IsIcmp(flow) || sport.text.empty()) return;
    // ICMP has its code and type in the two bytes of Sport; ICMPv6 has its code in Dport.
    const uint64_t both = decoder_.Count(sport, UINT16_MAX);
    const bool code_apart = flow.proto == kIcmp6 && !dport.text.empty();
    decoder_.IcmpPorts(both & 0xff, code_apart ? decoder_.Count(dport) & 0xff : both >> 8);
  }

  uint64_t Backward(ArgusColumns::Name own, ArgusColumns::Name total, uint64_t forward) {
    if (columns_.Has(own)) return decoder_.Count(Get(own));
    const uint64_t both = decoder_.Count(Get(total));
    if (both < forward) decoder_.Reject(Get(total), "at least the source's share");
    return both - forward;
  }

  ArgusColumns columns_;
  LogDecoder decoder_;
  Cells cells_;
};

}  // namespace

bool LooksLikeArgus(std::string_view head) {
  const absl::StatusOr<TableLayout> table = FindHeader(head);
  if (!table.ok()) return false;
  const ArgusColumns columns(table->names, {});
  return columns.Has(ArgusColumns::kStartTime) && columns.Has(ArgusColumns::kSrcAddr) &&
         columns.Has(ArgusColumns::kDstAddr);
}

absl::StatusOr<std::unique_ptr<TableReader>> OpenArgus(std::string_view head,
                                                       const std::string& file,
                                                       ReadContext& context) {
  const CsvOptions& options = context.options.csv;
  const std::string& asked =
      context.schema ? context.schema->feature_set() : context.options.features;
  if (asked == kTableFeatures) return OpenFlowTable(head, file, context);
  ASSIGN_OR_RETURN(TableLayout table, FindTable(head));
  const ArgusColumns columns(table.names, options);
  if (const std::vector<std::string> lacking = columns.Lacking(); !lacking.empty()) {
    const std::string cause = fmt::format(
        "it lacks {} for counters.v1; print it with ra -n -u -c , -s stime dur proto saddr sport "
        "daddr dport spkts dpkts sbytes dbytes",
        QuoteSome(lacking));
    if (!asked.empty()) return InvalidArgument("{}", cause);
    context.Warn(fmt::format("{}: its own columns are the features, because {}", file, cause));
    return OpenFlowTable(head, file, context);
  }
  if (!options.label_column.empty() && !columns.Has(ArgusColumns::kLabel)) {
    return InvalidArgument("there is no column {}{}", Quote(options.label_column),
                           Suggestion(options.label_column, table.names));
  }
  std::vector<size_t> numeric;
  for (const auto name : {ArgusColumns::kStartTime, ArgusColumns::kDur, ArgusColumns::kSrcBytes}) {
    if (columns.Has(name)) numeric.push_back(*columns.column(name));
  }
  ASSIGN_OR_RETURN(const char decimal_mark, DecimalMarkOf(table, numeric, options));
  ASSIGN_OR_RETURN(TimeParser times, TimeParserFor(table, numeric[0], decimal_mark, options));
  const RowReporter rows(context, file, "row");
  ASSIGN_OR_RETURN(LogDecoder decoder,
                   LogDecoder::Create(context, rows, std::move(times), decimal_mark));
  return std::make_unique<TableReader>(
      std::move(table), std::make_unique<ArgusParser>(columns, std::move(decoder)), rows);
}

}  // namespace driftgate
