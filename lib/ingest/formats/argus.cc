// Argus records as `ra -n -c ,` prints them, which the CTU data sets call binetflow. Those without
// packets and bytes for each direction are read as any other table, unless counters are needed. A
// total of packets is then split between the sides.
#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "lib/base/text.h"
#include "lib/ingest/formats/flow_table.h"
#include "lib/ingest/formats/formats.h"
#include "lib/ingest/formats/log_decoder.h"
#include "lib/ingest/merge/recent_ids.h"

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
    kDir,
    kState,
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

  // The columns of those that the table has.
  std::vector<size_t> Among(std::initializer_list<Name> names) const {
    std::vector<size_t> found;
    for (const Name name : names) {
      if (Has(name)) found.push_back(*columns_[name]);
    }
    return found;
  }

  // What the counter features need and the table lacks.
  std::vector<std::string> Lacking(bool may_split_packets) const {
    std::vector<std::string> lacking;
    for (const Name name :
         {kStartTime, kProto, kSrcAddr, kSport, kDstAddr, kDport, kSrcPkts, kSrcBytes}) {
      const bool can_do_without = name == kSrcPkts && may_split_packets && Has(kTotPkts);
      if (!Has(name) && !can_do_without) lacking.emplace_back(names_[name]);
    }
    for (const auto& [name, other] :
         {std::pair(kDur, kLastTime), {kDstPkts, kTotPkts}, {kDstBytes, kTotBytes}}) {
      if (!Has(name) && !Has(other)) lacking.emplace_back(names_[name]);
    }
    return lacking;
  }

 private:
  std::array<std::string_view, kNames> names_{
      "StartTime", "LastTime", "Dur",     "Proto",   "SrcAddr", "Sport",
      "DstAddr",   "Dport",    "TotPkts", "SrcPkts", "DstPkts", "TotBytes",
      "SrcBytes",  "DstBytes", "Dir",     "State",   "Label",   "DetailedLabel"};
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
    flow.bytes_fwd = decoder_.Count(Get(kSrcBytes));
    flow.bytes_bwd = Backward(kDstBytes, kTotBytes, *flow.bytes_fwd);
    flow.packets_fwd = columns_.Has(kSrcPkts) ? decoder_.Count(Get(kSrcPkts)) : SourcePackets(flow);
    flow.packets_bwd = Backward(kDstPkts, kTotPkts, *flow.packets_fwd);
    decoder_.RemoveLinkHeaders();
    if (flow.proto == kTcp) ReadTcpState(flow);
    flow.source_id = std::to_string(ordinal);
    if (columns_.Has(kLabel) && !decoder_.spoiled())
      decoder_.rows().Label(Get(kLabel).text, Get(kFamily).text, flow);
    return decoder_.Add(batch);
  }

  std::string State() const override { return absl::StrJoin(open_.List(), " "); }
  void Resume(std::string_view state) override {
    for (const absl::string_view word : absl::StrSplit(std::string(state), ' ')) {
      if (uint64_t id = 0; absl::SimpleAtoi(word, &id)) open_.Add(id);
    }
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

  // Without SrcPkts, each side gets half of the packets, as far as its bytes allow.
  uint64_t SourcePackets(const FlowRecord& flow) {
    const uint64_t total = decoder_.Count(Get(kTotPkts));
    if (columns_.Has(kDstPkts)) return Backward(kSrcPkts, kTotPkts, decoder_.Count(Get(kDstPkts)));
    if (flow.bytes_bwd == 0U) return total;
    if (flow.bytes_fwd == 0U) return 0;
    if (total <= 2) return std::min<uint64_t>(total, 1);
    if (!decoder_.spoiled()) {
      decoder_.rows().Adjust("packets_split", [] {
        return "it has no 'SrcPkts', so each side's share of 'TotPkts' is estimated from its bytes";
      });
    }
    constexpr uint64_t kLargestFrame = 1514;
    const uint64_t least_frame = flow.proto == kTcp ? 54 : 42;
    const auto fewest = [&](uint64_t bytes) { return std::min(total, bytes / kLargestFrame); };
    uint64_t packets = std::max(total - total / 2, fewest(*flow.bytes_fwd));
    packets = std::min({packets, total - fewest(*flow.bytes_bwd), *flow.bytes_fwd / least_frame});
    packets = std::max(packets, total - std::min(total, *flow.bytes_bwd / least_frame));
    return std::clamp<uint64_t>(packets, 1, total - 1);
  }

  // For TCP, Dir points away from the side that opened the connection, with a "?" if Argus cannot
  // tell. State is a word or, with `ra -Z b`, each side's flags, as in "S_RA".
  void ReadTcpState(FlowRecord& flow) {
    const std::string_view direction = Get(kDir).text;
    const std::string_view state = Get(kState).text;
    const bool reversed = direction.size() == 2 && direction[0] == '<' && direction[1] != '?';
    if (reversed) {
      std::swap(flow.src_ip, flow.dest_ip);
      std::swap(flow.src_port, flow.dest_port);
      std::swap(flow.packets_fwd, flow.packets_bwd);
      std::swap(flow.bytes_fwd, flow.bytes_bwd);
    }
    if (const size_t gap = state.find('_'); gap != std::string_view::npos) {
      const uint8_t source = FlagsOf(state.substr(0, gap));
      const uint8_t dest = FlagsOf(state.substr(gap));
      flow.outcome = reversed ? OutcomeOfFlags(dest, source) : OutcomeOfFlags(source, dest);
    } else if (direction.find('?') != std::string_view::npos || GoesOn(flow, state)) {
      flow.outcome = v1::OUTCOME_MIDSTREAM;
    } else if (IsOneOf(state, {"acc", "con", "est", "clo", "fin"})) {
      flow.outcome = v1::OUTCOME_ANSWERED;
    } else if (IsOneOf(state, {"req", "int"}) && flow.packets_bwd == 0U) {
      flow.outcome = v1::OUTCOME_UNANSWERED;
    } else if (IsOneOf(state, {"rst"}) && flow.packets_bwd > 0U) {
      // A refusal is one bare reset, padded to 46 bytes at most, for each SYN.
      const bool only_resets =
          flow.packets_fwd <= flow.packets_bwd && *flow.bytes_bwd <= 46 * *flow.packets_bwd;
      flow.outcome = only_resets ? v1::OUTCOME_REFUSED : v1::OUTCOME_ANSWERED;
    }
  }

  // Argus gives a long connection a record every 5 to 60 seconds, and words do not say which has
  // the opening. Taken for connections, those would look like a beacon.
  bool GoesOn(const FlowRecord& flow, std::string_view state) {
    const bool stays_open = IsOneOf(state, {"acc", "con", "est"});
    if (!stays_open && !IsOneOf(state, {"clo", "fin", "rst"})) return false;
    const uint64_t id =
        StableHash(fmt::format("{} {} {} {}", flow.src_ip.ToString(), flow.src_port.value_or(0),
                               flow.dest_ip.ToString(), flow.dest_port.value_or(0)));
    const bool was_open = open_.Has(id);
    if (stays_open) open_.Add(id);
    if (!stays_open) open_.Remove(id);
    return was_open;
  }

  static uint8_t FlagsOf(std::string_view letters) {
    uint8_t flags = 0;
    for (const char letter : letters) {
      const size_t bit = kTcpFlagLetters.find(absl::ascii_toupper(letter));
      if (bit != std::string_view::npos) flags |= 1 << bit;
    }
    return flags;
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
  // The TCP connections whose last record left them open.
  RecentIds open_{4096};
};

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
  // To train on, the table's own columns are better than an estimate.
  const bool needs_counters = context.NeedsCounters();
  if (const std::vector<std::string> lacking = columns.Lacking(needs_counters); !lacking.empty()) {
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
  const std::vector<size_t> numeric = columns.Among({ArgusColumns::kStartTime, ArgusColumns::kDur});
  const std::vector<size_t> whole = columns.Among({ArgusColumns::kSport, ArgusColumns::kSrcBytes});
  ASSIGN_OR_RETURN(const char decimal_mark, DecimalMarkOf(table, numeric, whole, options));
  ASSIGN_OR_RETURN(TimeParser times, TimeParserFor(table, numeric[0], decimal_mark, options));
  const RowReporter rows(context, file, "row");
  ASSIGN_OR_RETURN(LogDecoder decoder,
                   LogDecoder::Create(context, rows, std::move(times), decimal_mark));
  return std::make_unique<TableReader>(
      std::move(table), std::make_unique<ArgusParser>(columns, std::move(decoder)), rows);
}

}  // namespace

Format ArgusFormat() {
  return {.name = "argus", .recognises = LooksLikeArgus, .open_table = OpenArgus};
}

}  // namespace driftgate
