#include "lib/ingest/formats/zeek.h"

#include <algorithm>
#include <array>
#include <vector>

#include "lib/base/text.h"
#include "lib/ingest/formats/json_line.h"

namespace driftgate {
namespace {

constexpr std::string_view kFieldsDirective = "#fields";

// What both spellings of the log have in common.
class ZeekParser : public LineParser {
 public:
  const v1::FeatureSchema& schema() const override { return decoder_.schema(); }

 protected:
  // A conn log has those before kUid.
  enum Name : uint8_t {
    kTs,
    kOrigH,
    kOrigP,
    kRespH,
    kRespP,
    kProto,
    kOrigPkts,
    kOrigIpBytes,
    kRespPkts,
    kRespIpBytes,
    kDuration,
    kUid,
    kIpProto,
    kLabel,
    kFamily,
    kFamilyOfIot23,
    kNames,
  };

  ZeekParser(LogDecoder decoder, const CsvOptions& options) : decoder_(std::move(decoder)) {
    if (!options.label_column.empty()) fields_[kLabel].name = options.label_column;
    if (!options.family_column.empty()) fields_[kFamily].name = options.family_column;
  }

  absl::Status AddFlow(FlowRecord& flow, FlowBatch& batch) {
    flow.start = decoder_.Instant(fields_[kTs]);
    // Zeek leaves out the duration of a connection that has none.
    flow.end = IsMissing(fields_[kDuration].text) ? flow.start : decoder_.After(fields_[kDuration]);
    flow.src_ip = decoder_.Address(fields_[kOrigH]);
    flow.dest_ip = decoder_.Address(fields_[kRespH]);
    ReadProtocol(flow);
    flow.packets_fwd = decoder_.Count(fields_[kOrigPkts]);
    flow.packets_bwd = decoder_.Count(fields_[kRespPkts]);
    flow.bytes_fwd = decoder_.Count(fields_[kOrigIpBytes]);
    flow.bytes_bwd = decoder_.Count(fields_[kRespIpBytes]);
    if (!IsMissing(fields_[kUid].text)) AssignText(fields_[kUid].text, flow.source_id);
    if (!fields_[kLabel].text.empty() && !decoder_.spoiled()) {
      const Name family = fields_[kFamily].text.empty() ? kFamilyOfIot23 : kFamily;
      decoder_.rows().Label(fields_[kLabel].text, fields_[family].text, flow);
    }
    return decoder_.Add(batch);
  }

  LogDecoder& decoder() { return decoder_; }
  std::span<LogField> fields() { return fields_; }

 private:
  void ReadProtocol(FlowRecord& flow) {
    const bool other = fields_[kProto].text == "unknown_transport";
    flow.proto = ParseProtocol(fields_[other ? kIpProto : kProto].text);
    if (!flow.proto && !other) decoder_.Reject(fields_[kProto], "a protocol");
    if (flow.proto == kIcmp && flow.src_ip.bytes().size() == 16) flow.proto = kIcmp6;
    if (IsIcmp(flow)) {
      decoder_.IcmpPorts(decoder_.Count(fields_[kOrigP], UINT8_MAX),
                         decoder_.Count(fields_[kRespP], UINT8_MAX));
    } else if (!other) {
      decoder_.Ports(fields_[kOrigP], fields_[kRespP]);
    }
  }

  LogDecoder decoder_;
  std::array<LogField, kNames> fields_{{{"ts"},
                                        {"id.orig_h"},
                                        {"id.orig_p"},
                                        {"id.resp_h"},
                                        {"id.resp_p"},
                                        {"proto"},
                                        {"orig_pkts"},
                                        {"orig_ip_bytes"},
                                        {"resp_pkts"},
                                        {"resp_ip_bytes"},
                                        {"duration"},
                                        {"uid"},
                                        {"ip_proto"},
                                        {"label"},
                                        {"detailedlabel"},
                                        {"detailed-label"}}};
};

class ZeekJsonParser final : public ZeekParser {
 public:
  ZeekJsonParser(LogDecoder decoder, const CsvOptions& options)
      : ZeekParser(std::move(decoder), options), json_(fields()) {}

  absl::Status Parse(std::string_view line, int64_t number, FlowBatch& batch) override {
    FlowRecord& flow = decoder().Begin(number);
    if (!json_.Read(line, decoder().rows())) return absl::OkStatus();
    if (std::ranges::all_of(fields().subspan(kOrigPkts, 4), &std::string_view::empty,
                            &LogField::text)) {
      decoder().rows().Skip("not_a_conn_log", [] { return "it has no 'orig_pkts'"; });
      return absl::OkStatus();
    }
    return AddFlow(flow, batch);
  }

 private:
  JsonLine json_;
};

class ZeekTsvParser final : public ZeekParser {
 public:
  ZeekTsvParser(LogDecoder decoder, const CsvOptions& options)
      : ZeekParser(std::move(decoder), options), label_is_named_(!options.label_column.empty()) {}

  absl::Status Parse(std::string_view line, int64_t number, FlowBatch& batch) override {
    FlowRecord& flow = decoder().Begin(number);
    RowReporter& rows = decoder().rows();
    if (const std::string_view text = Trim(line); text.starts_with('#'))
      return text.starts_with(kFieldsDirective) ? rows.Here(ReadHeader(text)) : absl::OkStatus();
    if (!unusable_.empty()) {
      rows.Skip(header_.empty() ? "before_header" : "not_a_conn_log", [&] { return unusable_; });
      return absl::OkStatus();
    }
    Split(line, width_);
    if (cells_.empty()) return absl::OkStatus();
    if (cells_.size() != width_) {
      rows.Skip("wrong_column_count", [&] {
        return fmt::format("it has {} but #fields names {}", Counted(std::ssize(cells_), "cell"),
                           width_);
      });
      return absl::OkStatus();
    }
    for (size_t i = 0; i < kNames; ++i)
      fields()[i].text = columns_[i] < cells_.size() ? cells_[columns_[i]] : std::string_view();
    return AddFlow(flow, batch);
  }

  std::string State() const override { return header_; }
  void Resume(std::string_view state) override {
    if (state.starts_with(kFieldsDirective)) ReadHeader(state).IgnoreError();
  }

 private:
  // The separator is the one that follows "#fields", whatever "#separator" said before the file was
  // last saved.
  absl::Status ReadHeader(std::string_view line) {
    const std::string_view rest = line.substr(kFieldsDirective.size());
    separator_ = rest.empty() || rest.find('\t') != std::string_view::npos ? '\t' : rest.front();
    Split(line, kMaxFeatures + 1);
    if (cells_.size() > kMaxFeatures + 1)
      return InvalidArgument("#fields is over the limit of {} columns", kMaxFeatures);
    std::vector<std::string> names;
    for (size_t i = 1; i < cells_.size(); ++i) names.push_back(Undotted(cells_[i]));
    std::vector<std::string> lacking;
    for (size_t i = 0; i < kNames; ++i) {
      columns_[i] = std::ranges::find(names, Undotted(fields()[i].name)) - names.begin();
      if (i < kUid && columns_[i] == names.size()) lacking.emplace_back(fields()[i].name);
    }
    if (lacking.empty() && label_is_named_ && columns_[kLabel] == names.size())
      return InvalidArgument("#fields names no column {}", Quote(fields()[kLabel].name));
    header_ = line;
    width_ = names.size();
    unusable_ = lacking.empty() ? "" : "#fields lacks a conn log's " + QuoteSome(lacking);
    return absl::OkStatus();
  }

  static std::string Undotted(std::string_view name) {
    std::string folded = FoldName(name);
    std::erase(folded, '.');
    return folded;
  }

  // Into about `width` cells. IoT-23 appends its labels with spaces where the tabs should be.
  void Split(std::string_view line, size_t width) {
    cells_.clear();
    SplitAt({&separator_, 1}, line, width);
    if (!cells_.empty() && cells_.size() < width && separator_ != ' ') {
      const std::string_view last = cells_.back();
      cells_.pop_back();
      SplitAt("   ", last, width);
    }
    if (std::ranges::all_of(cells_, &std::string_view::empty)) cells_.clear();
    while (!cells_.empty() && cells_.back().empty() &&
           (cells_.size() > width || line.starts_with('#'))) {
      cells_.pop_back();
    }
  }

  void SplitAt(std::string_view separator, std::string_view text, size_t width) {
    while (cells_.size() <= 2 * width) {
      const size_t end = text.find(separator);
      const std::string_view cell = Trim(text.substr(0, end));
      if (!cell.empty() || separator != " ") cells_.push_back(cell);
      if (end == std::string_view::npos) return;
      text.remove_prefix(end + separator.size());
    }
  }

  bool label_is_named_;
  std::string header_;
  char separator_ = '\t';
  size_t width_ = 0;
  // Of each field; `width_` if there is none.
  std::array<size_t, kNames> columns_{};
  // Why rows cannot be read under the present header, if they cannot.
  std::string unusable_ = "no #fields line comes before it";
  std::vector<std::string_view> cells_;
};

bool HasZeekHeader(std::string_view head) {
  for (int i = 0; i < 50 && !head.empty(); ++i) {
    const std::string_view line = Trim(TakeLine(head));
    if (line.starts_with("#separator") || line.starts_with(kFieldsDirective)) return true;
  }
  return false;
}

}  // namespace

bool LooksLikeZeek(std::string_view head) {
  const auto has = [&](std::string_view key) { return head.find(key) != std::string_view::npos; };
  return HasZeekHeader(head) || (LooksLikeJson(head) && (has("\"ts\"") || has("orig_h\"")));
}

absl::StatusOr<std::unique_ptr<LineParser>> OpenZeek(std::string_view head, const std::string& file,
                                                     ReadContext& context) {
  ASSIGN_OR_RETURN(LogDecoder decoder, LogDecoder::ForLines(context, file));
  if (!LooksLikeJson(head))
    return std::make_unique<ZeekTsvParser>(std::move(decoder), context.options.csv);
  RETURN_IF_ERROR(RequireJsonLines(head));
  return std::make_unique<ZeekJsonParser>(std::move(decoder), context.options.csv);
}

}  // namespace driftgate
