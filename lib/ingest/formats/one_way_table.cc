// Tables with a row for each direction of a flow: AWS's VPC flow logs, and nfdump's CSV.
#include <algorithm>
#include <array>

#include <absl/strings/str_split.h>

#include "lib/base/text.h"
#include "lib/ingest/formats/flow_table.h"
#include "lib/ingest/formats/formats.h"
#include "lib/ingest/formats/log_decoder.h"
#include "lib/ingest/formats/row_pairing.h"
#include "lib/ingest/tables/outcomes.h"
#include "lib/ingest/tables/table.h"

namespace driftgate {
namespace {

class OneWayColumns {
 public:
  // A flow needs those before kEnd.
  enum Name : uint8_t {
    kSrcAddr,
    kDstAddr,
    kSrcPort,
    kDstPort,
    kProtocol,
    kPackets,
    kBytes,
    kStart,
    kEnd,
    kDuration,
    kPacketsBack,
    kBytesBack,
    kPacketSrcAddr,
    kPacketDstAddr,
    kAwsFlags,
    kFlags,
    kAction,
    kLogStatus,
    kObserver,
    kLabel,
    kFamily,
    kNames,
  };

  OneWayColumns(const TextRow& header, const CsvOptions& options) : header_(header) {
    for (size_t i = 0; i < kKeys.size(); ++i) columns_[i] = FindColumn(header, kKeys[i]);
    for (const auto& [name, packet_level] :
         {std::pair(kSrcAddr, kPacketSrcAddr), {kDstAddr, kPacketDstAddr}}) {
      if (!Has(name)) columns_[name] = columns_[packet_level];
    }
    for (const auto& [name, named] :
         {std::pair(kLabel, options.label_column), {kFamily, options.family_column}}) {
      if (!named.empty()) columns_[name] = FindColumn(header, ColumnKey(named));
    }
  }

  std::optional<size_t> column(Name name) const { return columns_[name]; }
  bool Has(Name name) const { return columns_[name].has_value(); }
  LogField Of(Cells cells, Name name) const {
    return Has(name) ? LogField{header_[*columns_[name]], cells[*columns_[name]]} : LogField();
  }

  // The fields that a flow needs and the table lacks, by AWS's names.
  std::vector<std::string> Lacking() const {
    std::vector<std::string> lacking;
    for (size_t i = 0; i < kEnd; ++i) {
      if (!columns_[i]) lacking.emplace_back(kKeys[i].substr(0, kKeys[i].find(' ')));
    }
    return lacking;
  }

 private:
  // AWS's name, then nfdump's long and short ones.
  static constexpr std::array<std::string_view, kNames> kKeys = {
      "srcaddr sa",
      "dstaddr da",
      "srcport sp",
      "dstport dp",
      "protocol proto pr",
      "packets inpackets ipkt",
      "bytes inbytes ibyt",
      "start firstseen ts timestamp",
      "end lastseen te",
      "duration td",
      "outpackets opkt",
      "outbytes obyt",
      "pktsrcaddr",
      "pktdstaddr",
      "tcpflags",
      "flags flg",
      "action",
      "logstatus",
      "interfaceid instanceid flowdirection routerip ra",
      "label class",
      "attacktype attackcat"};

  TextRow header_;
  std::array<std::optional<size_t>, kNames> columns_;
};

class OneWayParser final : public RowParser {
 public:
  OneWayParser(OneWayColumns columns, bool is_aws, char decimal_mark, LogDecoder decoder,
               RowPairer pairer)
      : columns_(std::move(columns)),
        is_aws_(is_aws),
        decimal_mark_(decimal_mark),
        decoder_(std::move(decoder)),
        pairer_(std::move(pairer)) {}

  const v1::FeatureSchema& schema() const override { return decoder_.schema(); }

  absl::Status Parse(Cells cells, int64_t number, int64_t ordinal, FlowBatch& batch) override {
    cells_ = cells;
    FlowRecord& flow = decoder_.Begin(number);
    if (!HoldsTraffic()) return absl::OkStatus();
    ReadTuple(flow);
    flow.start = decoder_.Instant(Get(kStart));
    // nfdump's older form cuts both times to seconds, but not the duration.
    flow.end = columns_.Has(kDuration) ? decoder_.After(Get(kDuration))
               : columns_.Has(kEnd)    ? decoder_.Instant(Get(kEnd))
                                       : flow.start;
    flow.packets_fwd = decoder_.Count(Get(kPackets));
    flow.bytes_fwd = decoder_.Count(Get(kBytes));
    if (columns_.Has(kPacketsBack)) flow.packets_bwd = decoder_.Count(Get(kPacketsBack));
    if (columns_.Has(kBytesBack)) flow.bytes_bwd = decoder_.Count(Get(kBytesBack));
    const uint8_t flags = flow.proto == kTcp ? ReadFlags() : 0;
    ASSIGN_OR_RETURN(const bool readable, decoder_.Finish());
    if (!readable) return absl::OkStatus();
    flow.source_id = std::to_string(ordinal);
    if (columns_.Has(kLabel)) decoder_.rows().Label(Get(kLabel).text, Get(kFamily).text, flow);

    FlowRow row = FlowRow::Of(flow);
    row.record.is_biflow = !row.record.sent[1].empty();
    row.record.sent[0].tcp_flags = flags;
    if (flow.proto == kTcp && !IsMissing(Get(kAwsFlags).text)) CompleteAwsFlags(row.record);
    row.observer = StableHash(Get(kObserver).text);
    row.exact_start = !is_aws_ && !row.record.is_biflow;
    if (IsDenial(Get(kAction).text)) row.denied = row.record.ends[0];
    pairer_.Add(std::move(row), batch);
    return absl::OkStatus();
  }

  bool HoldsBack() const override { return !pairer_.empty(); }
  void Flush(FlowBatch& batch, size_t limit) override { pairer_.Flush(batch, limit); }

 private:
  using enum OneWayColumns::Name;

  LogField Get(OneWayColumns::Name name) const { return columns_.Of(cells_, name); }

  // AWS also writes a row for an interval in which an interface was idle, or lost records.
  bool HoldsTraffic() {
    if (IsOneOf(Get(kLogStatus).text, {"skipdata"})) {
      decoder_.rows().Skip("records_lost", [] { return "AWS says that it lost records there"; });
      return false;
    }
    if (!is_aws_ || Get(kSrcAddr).text != "-") return true;
    decoder_.rows().Skip("no_traffic");
    return false;
  }

  void ReadTuple(FlowRecord& flow) {
    // Behind a NAT gateway, and for a pod or a secondary address, srcaddr is the interface's own.
    const auto address = [&](OneWayColumns::Name packet_level, OneWayColumns::Name plain) {
      return decoder_.Address(Get(IsMissing(Get(packet_level).text) ? plain : packet_level));
    };
    flow.src_ip = address(kPacketSrcAddr, kSrcAddr);
    flow.dest_ip = address(kPacketDstAddr, kDstAddr);
    decoder_.Protocol(Get(kProtocol));
    decoder_.Ports(Get(kSrcPort), Get(kDstPort));
    if (!IsIcmp(flow) || is_aws_) return;
    // nfdump writes an echo request's type and code as 8.0 or, in its older form, as 2048.
    const LogField port = Get(kDstPort);
    const size_t mark = port.text.find(decimal_mark_);
    const uint64_t first = decoder_.Count({port.name, port.text.substr(0, mark)}, UINT16_MAX);
    if (mark == std::string_view::npos || first > UINT8_MAX)
      return decoder_.IcmpPorts(first >> 8, first & 0xff);
    decoder_.IcmpPorts(first, decoder_.Count({port.name, port.text.substr(mark + 1)}, UINT8_MAX));
  }

  uint8_t ReadFlags() {
    const LogField field = Get(columns_.Has(kAwsFlags) ? kAwsFlags : kFlags);
    if (IsMissing(field.text)) return 0;
    const std::optional<uint8_t> flags = ParseTcpFlags(field.text, decimal_mark_);
    if (!flags) decoder_.Reject(field, "a set of TCP flags");
    return flags.value_or(0);
  }

  // AWS logs an ACK only as part of a SYN-ACK, which tells the server from the client.
  static void CompleteAwsFlags(ExportRecord& record) {
    uint8_t& flags = record.sent[0].tcp_flags;
    if ((flags & kSyn) != 0) record.initiator = (flags & kAck) != 0 ? 1 : 0;
    if ((flags & kSyn) == 0 || (flags & kFin) != 0) flags |= kAck;
  }

  OneWayColumns columns_;
  bool is_aws_;
  char decimal_mark_;
  LogDecoder decoder_;
  RowPairer pairer_;
  Cells cells_;
};

// nfdump ends with "Summary", then a row of six names and a row of six totals.
bool IsNfdumpFooter(Cells cells) {
  const auto blank = std::ranges::find(cells, std::string_view());
  const Cells filled(cells.begin(), blank);
  if (filled.empty() || !std::all_of(blank, cells.end(), std::mem_fn(&std::string_view::empty)))
    return false;
  if (cells[0].starts_with("Summary") || cells[0] == "No matching flows") return true;
  const auto is_total = [](std::string_view cell) { return ParseNumber(cell, '.').has_value(); };
  return filled.size() == 6 && (cells[0] == "flows" || std::ranges::all_of(filled, is_total));
}

bool HasAwsNames(const TextRow& names) {
  return FindColumn(names, "srcaddr pktsrcaddr") && FindColumn(names, "dstaddr pktdstaddr") &&
         (FindColumn(names, "interfaceid accountid logstatus vpcid instanceid pktsrcaddr") ||
          (FindColumn(names, "start timestamp") && OneWayColumns(names, {}).Lacking().empty()));
}

// The words of the first line, if it is an AWS record: CloudWatch Logs has no header.
TextRow FirstAwsRecord(std::string_view head) {
  std::string_view line;
  while (line.empty() && !head.empty()) line = TakeLine(head);
  if (line.find_first_of(",;{") != std::string_view::npos) return {};
  const TextRow words = absl::StrSplit(std::string(line), ' ', absl::SkipEmpty());
  const auto is_interface = [](const std::string& word) { return word.starts_with("eni-"); };
  return words.size() > 4 && std::ranges::any_of(words, is_interface) ? words : TextRow();
}

absl::StatusOr<TableLayout> FindOneWayHeader(std::string_view head) {
  if (const TextRow words = FirstAwsRecord(head); !words.empty()) {
    TableLayout table{.separator = ' ',
                      .names = {"version", "account-id", "interface-id", "srcaddr", "dstaddr",
                                "srcport", "dstport", "protocol", "packets", "bytes", "start",
                                "end", "action", "log-status"}};
    // An export from CloudWatch Logs begins each line with a time.
    const size_t version = words[0].find(':') == std::string::npos ? 0 : 1;
    if (version == 1) table.names.insert(table.names.begin(), "logged");
    if (words.size() == table.names.size() && words[version] == "2" &&
        words[version + 2].starts_with("eni-")) {
      return table;
    }
    return InvalidArgument(
        "it is an AWS flow log with custom fields and no header; put the flow log's format on its "
        "first line, as `aws ec2 describe-flow-logs` shows it under LogFormat");
  }
  // Spaces separate the fields in S3. Athena and spreadsheets write commas.
  absl::StatusOr<TableLayout> spaced = FindHeader(head, " ");
  const auto has_separator = [](const std::string& name) {
    return name.find_first_of(kSeparators) != std::string::npos;
  };
  return spaced.ok() && HasAwsNames(spaced->names) &&
                 std::ranges::none_of(spaced->names, has_separator)
             ? spaced
             : FindHeader(head);
}

// With any fields under a header, or with the default fields and none.
bool LooksLikeAws(std::string_view head) {
  if (!FirstAwsRecord(head).empty()) return true;
  const absl::StatusOr<TableLayout> table = FindOneWayHeader(head);
  return table.ok() && HasAwsNames(table->names);
}

// Of `nfdump -o csv`, with the short names of older versions (ts, sa) or the long ones (firstSeen).
bool LooksLikeNfdump(std::string_view head) {
  const absl::StatusOr<TableLayout> table = FindHeader(head);
  return table.ok() && FindColumn(table->names, "firstseen ipkt") &&
         OneWayColumns(table->names, {}).Lacking().empty();
}

absl::StatusOr<std::unique_ptr<TableReader>> OpenOneWayTable(std::string_view head,
                                                             const std::string& file,
                                                             ReadContext& context) {
  const CsvOptions& options = context.options.csv;
  const std::string& asked =
      context.schema ? context.schema->feature_set() : context.options.features;
  if (asked == kTableFeatures) return OpenFlowTable(head, file, context);
  ASSIGN_OR_RETURN(TableLayout table, FindOneWayHeader(head));
  table = WithSample(std::move(table), head);
  OneWayColumns columns(table.names, options);
  if (const std::vector<std::string> lacking = columns.Lacking(); !lacking.empty()) {
    return InvalidArgument("it lacks {}, which a flow needs; add them to the log's format",
                           QuoteSome(lacking));
  }
  if (!options.label_column.empty() && !columns.Has(OneWayColumns::kLabel)) {
    return InvalidArgument("there is no column {}{}", Quote(options.label_column),
                           Suggestion(options.label_column, table.names));
  }
  const bool is_aws = HasAwsNames(table.names);
  if (!is_aws) table.is_footer = IsNfdumpFooter;
  const size_t start = *columns.column(OneWayColumns::kStart);
  const std::vector<size_t> numeric = {start,
                                       columns.column(OneWayColumns::kDuration).value_or(start)};
  const std::vector<size_t> whole = {*columns.column(OneWayColumns::kSrcPort),
                                     *columns.column(OneWayColumns::kBytes)};
  ASSIGN_OR_RETURN(const char decimal_mark, DecimalMarkOf(table, numeric, whole, options));
  ASSIGN_OR_RETURN(TimeParser times, TimeParserFor(table, start, decimal_mark, options));
  const RowReporter rows(context, file, "row");
  ASSIGN_OR_RETURN(LogDecoder decoder,
                   LogDecoder::Create(context, rows, std::move(times), decimal_mark));
  ASSIGN_OR_RETURN(RowPairer pairer, RowPairer::Create(context));
  auto parser = std::make_unique<OneWayParser>(std::move(columns), is_aws, decimal_mark,
                                               std::move(decoder), std::move(pairer));
  return std::make_unique<TableReader>(std::move(table), std::move(parser), rows);
}

}  // namespace

Format AwsFormat() {
  return {.name = "aws", .recognises = LooksLikeAws, .open_table = OpenOneWayTable};
}

Format NfdumpFormat() {
  return {.name = "nfdump", .recognises = LooksLikeNfdump, .open_table = OpenOneWayTable};
}

}  // namespace driftgate
