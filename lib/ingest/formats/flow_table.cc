#include "lib/ingest/formats/flow_table.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "lib/base/text.h"
#include "lib/capture/packet.h"
#include "lib/ingest/tables/columns.h"
#include "lib/ingest/tables/outcomes.h"
#include "lib/ingest/tables/twelve_hours.h"

namespace driftgate {
namespace {

class FlowRowParser final : public RowParser {
 public:
  FlowRowParser(const TableLayout& table, ColumnPlan plan, char decimal_mark, TimeParser times,
                uint64_t link_header_bytes, RowReporter rows)
      : names_(table.names),
        plan_(std::move(plan)),
        decimal_mark_(decimal_mark),
        times_(std::move(times)),
        link_header_bytes_(link_header_bytes),
        rows_(std::move(rows)) {
    const std::optional<size_t> start = plan_.column(Field::kStart);
    for (const TextRow& row : table.sample) {
      if (start && !IsMissing(row[*start])) clock_.Observe(row[*start]);
    }
  }

  const v1::FeatureSchema& schema() const override { return plan_.schema; }

  absl::Status Parse(Cells cells, int64_t row, int64_t ordinal, FlowBatch& batch) override {
    cells_ = cells;
    rows_.MoveTo(row);
    if (!HoldsFlow()) return absl::OkStatus();
    const size_t added = batch.Add();
    const bool readable = ReadFeatures(batch, added);
    const absl::Status status =
        readable ? ReadRecord(ordinal, batch.record(added)) : absl::OkStatus();
    if (!readable || !status.ok() || !ComputeFeatures(batch, added)) batch.Resize(added);
    return rows_.Here(status);
  }

  std::string State() const override { return clock_.State(); }
  void Resume(std::string_view state) override { clock_.Resume(state); }

 private:
  // Reports and spreadsheets add rows of totals, units and notes.
  bool HoldsFlow() {
    const auto first = std::ranges::find_if_not(cells_, &std::string_view::empty);
    if (NamesSummary(*first)) {
      rows_.Skip("summary_row", [&] { return "it begins with " + Quote(*first); });
      return false;
    }
    if (std::ranges::all_of(plan_.numbers, [&](size_t i) { return IsMissing(cells_[i]); })) {
      rows_.Skip("no_features", [] { return "every numeric feature is missing"; });
      return false;
    }
    return true;
  }

  bool ReadFeatures(FlowBatch& batch, size_t row) {
    const std::span<double> numbers = batch.numbers(row).first(plan_.numbers.size());
    int not_finite = 0;
    for (size_t i = 0; i < numbers.size(); ++i) {
      const std::string_view cell = cells_[plan_.numbers[i]];
      if (ParsePlainNumber(cell, decimal_mark_, numbers[i])) continue;
      const std::optional<double> value = ParseNumberOrHex(cell, decimal_mark_);
      if (!value && !IsMissing(cell)) {
        rows_.Skip("not_a_number", [&] { return WhyNotANumber(plan_.numbers[i]); });
        return false;
      }
      const bool finite = value && std::isfinite(*value);
      numbers[i] = finite ? *value : 0;
      not_finite += finite ? 0 : 1;
    }
    for (size_t i = 0; not_finite > 0 && i < numbers.size(); ++i) NoteIfZeroed(plan_.numbers[i]);
    for (size_t i = 0; i < plan_.texts.size(); ++i) {
      AssignText(cells_[plan_.texts[i]], text_);
      batch.SetText(row, i, text_);
    }
    return true;
  }

  // False if the row is to be left out.
  bool ComputeFeatures(FlowBatch& batch, size_t row) {
    if (plan_.computed == nullptr) return true;
    FlowRecord& flow = batch.record(row);
    if (flow.src_ip.empty() || flow.dest_ip.empty() || !flow.start) {
      rows_.Skip("missing_field", [] { return "it lacks an address or its start"; });
      return false;
    }
    if (flow.end && *flow.end < *flow.start) rows_.Adjust("end_before_start");
    flow.end = std::max(flow.end.value_or(Time()), *flow.start);
    plan_.computed->Compute(flow, {}, batch.numbers(row));
    return true;
  }

  void NoteIfZeroed(size_t column) {
    if (std::isfinite(ParseNumberOrHex(cells_[column], decimal_mark_).value_or(NAN))) return;
    rows_.AdjustIn("missing_or_infinite_as_zero", names_[column]);
  }

  std::string WhyNotANumber(size_t column) const {
    const std::string_view cell = cells_[column];
    std::string advice = "if it is a category, --set csv.text_columns=NAME";
    if (ParseNumber(cell, decimal_mark_ == '.' ? ',' : '.')) {
      advice = fmt::format("the table's decimal mark is '{}'; write every number with that one",
                           decimal_mark_);
    } else if (HasUnit(cell)) {
      advice = "write the number without its unit";
    }
    return fmt::format("column {} holds {}; {}", Quote(names_[column]), Quote(cell), advice);
  }

  // A cell that only identifies the flow is left out if it is unreadable; the flow is kept.
  template <typename Parse>
  [[gnu::always_inline]] auto ReadField(Field field, Parse parse)
      -> decltype(parse(std::string_view())) {
    const std::optional<size_t> column = plan_.column(field);
    if (!column || IsMissing(cells_[*column])) return std::nullopt;
    const auto value = parse(cells_[*column]);
    if (!value) {
      rows_.Adjust("unreadable_field_left_out", [&] {
        return fmt::format("cannot read {} in column {}", Quote(cells_[*column]),
                           Quote(names_[*column]));
      });
    }
    return value;
  }

  template <typename Integer>
  [[gnu::always_inline]] std::optional<Integer> ReadInteger(Field field) {
    return ReadField(field, [&](std::string_view cell) -> std::optional<Integer> {
      double value = 0;
      if (!ParsePlainNumber(cell, decimal_mark_, value))
        value = ParseNumberOrHex(cell, decimal_mark_).value_or(-1);
      constexpr auto kMost = static_cast<double>(std::numeric_limits<Integer>::max());
      if (!(value >= 0 && value <= std::min(kMost, 0x1p63))) return std::nullopt;
      const auto whole = static_cast<Integer>(value);
      return static_cast<double>(whole) == value ? std::optional(whole) : std::nullopt;
    });
  }

  std::string_view CellOf(Field field) const {
    const std::optional<size_t> column = plan_.column(field);
    return column ? cells_[*column] : std::string_view();
  }

  absl::Status ReadTimes(FlowRecord& record) {
    absl::Status ambiguity;
    const auto parse = [&](std::string_view cell) {
      const auto time = times_.Parse(cell, decimal_mark_);
      ambiguity.Update(time.status());
      return time.ok() ? *time : Time();
    };
    record.start = ReadField(Field::kStart, parse);
    record.end = ReadField(Field::kEnd, parse);
    if (!record.start || !ambiguity.ok()) return ambiguity;
    MendTwelveHours(record);
    if (record.end) return absl::OkStatus();
    const double seconds = DurationInSeconds().value_or(-1);
    if (seconds >= 0 && FromEpochSeconds(ToSeconds(record.start->time_since_epoch()) + seconds))
      record.end = *record.start + FromSeconds(seconds);
    return absl::OkStatus();
  }

  void MendTwelveHours(FlowRecord& record) {
    const Duration correction = clock_.Correction(CellOf(Field::kStart), *record.start);
    if (correction == Duration()) return;
    rows_.Adjust("twelve_hour_clock", [&] {
      return fmt::format(
          "the times seem to be from a 12-hour clock without AM or PM, so {} is taken for {}",
          Quote(CellOf(Field::kStart)), correction > Duration() ? "the afternoon" : "midnight");
    });
    *record.start += correction;
    if (record.end) record.end = std::max(*record.end + correction, *record.start);
  }

  std::optional<double> DurationInSeconds() const {
    for (const auto& [field, in_a_second] : {std::pair(Field::kDurationSeconds, 1.0),
                                             {Field::kDurationMilliseconds, 1e3},
                                             {Field::kDurationMicroseconds, 1e6},
                                             {Field::kDurationNanoseconds, 1e9}}) {
      if (!plan_.column(field)) continue;
      if (const auto number = ParseNumber(CellOf(field), decimal_mark_))
        return *number / in_a_second;
    }
    return std::nullopt;
  }

  std::optional<uint64_t> ReadBytes(Field ip_bytes, Field frame_bytes,
                                    std::optional<uint64_t> packets) {
    if (plan_.column(ip_bytes)) return ReadInteger<uint64_t>(ip_bytes);
    std::optional<uint64_t> bytes = ReadInteger<uint64_t>(frame_bytes);
    // Too few to hold a link header and an IP header for each packet, they have no link header.
    if (bytes && packets && *bytes / (link_header_bytes_ + 20) >= *packets)
      *bytes -= link_header_bytes_ * *packets;
    return bytes;
  }

  uint8_t FlagsIn(Field field) const {
    return IsMissing(CellOf(field)) ? 0 : ParseTcpFlags(CellOf(field), decimal_mark_).value_or(0);
  }

  v1::Outcome ReadOutcome(const FlowRecord& flow) {
    if (IsDenial(CellOf(Field::kAction))) return v1::OUTCOME_REFUSED;
    const v1::Outcome stated = OutcomeOfState(CellOf(Field::kState));
    // Zeek gives every ICMP flow the state that means midstream for TCP.
    if (flow.proto != kTcp)
      return stated == v1::OUTCOME_MIDSTREAM ? v1::OUTCOME_UNSPECIFIED : stated;
    if (stated != v1::OUTCOME_UNSPECIFIED) return stated;
    if (plan_.column(Field::kSynsFwd) && plan_.column(Field::kSynsBwd)) {
      const auto if_any = [&](Field count, uint8_t flag) {
        return ReadInteger<uint64_t>(count).value_or(0) > 0 ? flag : 0;
      };
      // A client that sent no SYN was in the middle of a connection.
      const uint8_t client = if_any(Field::kSynsFwd, kSyn) != 0 ? kSyn : kAck;
      return OutcomeOfTcpFlow(flow, client,
                              if_any(Field::kSynsBwd, kSyn) | if_any(Field::kResetsBwd, kRst));
    }
    const bool apart = plan_.column(Field::kFlagsFwd).has_value();
    return OutcomeOfTcpFlow(flow, FlagsIn(apart ? Field::kFlagsFwd : Field::kFlags),
                            FlagsIn(Field::kFlagsBwd));
  }

  absl::Status ReadRecord(int64_t ordinal, FlowRecord& record) {
    record.src_ip = ReadField(Field::kSrcIp, IpAddress::Parse).value_or(IpAddress());
    record.dest_ip = ReadField(Field::kDestIp, IpAddress::Parse).value_or(IpAddress());
    record.src_port = ReadInteger<uint16_t>(Field::kSrcPort);
    record.dest_port = ReadInteger<uint16_t>(Field::kDestPort);
    record.packets_fwd = ReadInteger<uint64_t>(Field::kPacketsFwd);
    record.packets_bwd = ReadInteger<uint64_t>(Field::kPacketsBwd);
    record.bytes_fwd = ReadBytes(Field::kBytesFwd, Field::kFrameBytesFwd, record.packets_fwd);
    record.bytes_bwd = ReadBytes(Field::kBytesBwd, Field::kFrameBytesBwd, record.packets_bwd);
    // Tables name protocols that are not IP's too, such as ARP.
    record.proto = ParseProtocolCell(CellOf(Field::kProto), decimal_mark_);
    // Zeek calls both versions of ICMP by one name.
    if (record.proto == kIcmp && record.src_ip.bytes().size() == 16) record.proto = kIcmp6;
    record.outcome = ReadOutcome(record);
    AssignText(WithoutZeroFraction(CellOf(Field::kSourceId)), record.source_id);
    if (record.source_id.empty()) record.source_id = std::to_string(ordinal);
    if (plan_.column(Field::kLabel))
      rows_.Label(CellOf(Field::kLabel), CellOf(Field::kFamily), record);
    return ReadTimes(record);
  }

  TextRow names_;
  ColumnPlan plan_;
  char decimal_mark_;
  TimeParser times_;
  TwelveHourClock clock_;
  uint64_t link_header_bytes_;
  RowReporter rows_;
  Cells cells_;
  std::string text_;
};

// For times that could be from a 12-hour clock, if the order of the first rows does not settle it.
void WarnOfTwelveHours(const TableLayout& table, size_t column, const std::string& file,
                       ReadContext& context) {
  std::vector<std::string_view> cells;
  for (const TextRow& row : table.sample) {
    if (!IsMissing(row[column])) cells.emplace_back(row[column]);
  }
  if (!LeavesHalfOfDayOpen(cells)) return;
  context.Warn(
      fmt::format("{}: times such as {} have no AM or PM, and no hour over 12; if they are from a "
                  "12-hour clock, the afternoon may be taken for the morning",
                  file, Quote(cells.front())));
}

}  // namespace

absl::StatusOr<std::unique_ptr<TableReader>> OpenFlowTable(std::string_view head,
                                                           const std::string& file,
                                                           ReadContext& context) {
  const InputOptions& options = context.options;
  ASSIGN_OR_RETURN(TableLayout table, FindTable(head));
  // Once the features are fixed a slip can do no harm, and files may differ in what they leave out.
  if (const absl::Status named = CheckNamedColumns(table.names, options.csv); !named.ok()) {
    if (!context.schema) return named;
    context.Warn(MessageOf(At(file, named)));
  }
  ASSIGN_OR_RETURN(ColumnPlan plan, PlanColumns(table.names, table.sample, options.csv,
                                                context.expected(), options.features));
  if (plan.numbers.empty())
    return InvalidArgument("no column of {} is a numeric feature", QuoteSome(table.names));
  const std::optional<size_t> start = plan.column(Field::kStart);
  std::vector<size_t> numeric = plan.numbers;
  if (start) numeric.push_back(*start);
  const std::optional<size_t> seconds = plan.column(Field::kDurationSeconds);
  if (seconds && plan.computed != nullptr) numeric.push_back(*seconds);
  std::vector<size_t> whole;
  for (const Field field :
       {Field::kSrcPort, Field::kDestPort, Field::kPacketsFwd, Field::kPacketsBwd, Field::kBytesFwd,
        Field::kBytesBwd, Field::kFrameBytesFwd, Field::kFrameBytesBwd,
        Field::kDurationMicroseconds}) {
    if (plan.column(field)) whole.push_back(*plan.column(field));
  }
  ASSIGN_OR_RETURN(const char decimal_mark, DecimalMarkOf(table, numeric, whole, options.csv));
  ASSIGN_OR_RETURN(TimeParser times, TimeParserFor(table, start, decimal_mark, options.csv));
  context.is_table = plan.computed == nullptr;
  if (start) WarnOfTwelveHours(table, *start, file, context);
  const RowReporter rows(context, file, "row");
  auto parser = std::make_unique<FlowRowParser>(table, std::move(plan), decimal_mark,
                                                std::move(times), options.link_header_bytes, rows);
  return std::make_unique<TableReader>(std::move(table), std::move(parser), rows);
}

}  // namespace driftgate
