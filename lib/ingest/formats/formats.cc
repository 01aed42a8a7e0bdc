#include "lib/ingest/formats/formats.h"

#include <algorithm>

#include "lib/base/text.h"
#include "lib/capture/capture_source.h"
#include "lib/ingest/formats/flow_table.h"
#include "lib/ingest/formats/foreign_files.h"
#include "lib/ingest/formats/json_line.h"
#include "lib/ingest/formats/netflow/exports.h"
#include "lib/ingest/inputs.h"
#include "lib/ingest/line_blocks.h"

namespace driftgate {

namespace {

absl::StatusOr<std::unique_ptr<FlowSource>> OpenAsCapture(ByteStream& stream,
                                                          const std::string& /*file*/,
                                                          ReadContext& context) {
  const MeterOptions& ours = context.options.meter;
  ASSIGN_OR_RETURN(const FeatureSet* features,
                   ChooseFeatureSet(context.options, context.expected(), /*sees_packets=*/true));
  if (context.schema) {
    if (const auto warning = OtherTimeoutsWarning(*context.schema, ours)) context.Warn(*warning);
  }
  return OpenCapture([&stream](std::span<char> buffer) { return stream.Read(buffer); }, *features,
                     {.meter = ours,
                      .sightings = context.options.sightings,
                      .lanes = stream.may_block() ? nullptr : context.options.lanes,
                      .ring = &context.open_flows,
                      .more_follow = context.more_follow},
                     context.report);
}

// Exports fill in the counter features, which come first in a set that has host context too.
class ExportsAs final : public FlowSource {
 public:
  ExportsAs(const FeatureSet& features, std::unique_ptr<FlowSource> exports)
      : schema_(features.Schema()), exports_(std::move(exports)) {}

  const v1::FeatureSchema& schema() const override { return schema_; }
  absl::Status Read(FlowBatch& batch, size_t limit) override {
    return exports_->Read(batch, limit);
  }

 private:
  v1::FeatureSchema schema_;
  std::unique_ptr<FlowSource> exports_;
};

absl::StatusOr<std::unique_ptr<FlowSource>> OpenAsExports(ByteStream& stream,
                                                          const std::string& file,
                                                          ReadContext& context) {
  ASSIGN_OR_RETURN(const FeatureSet* features,
                   ChooseFeatureSet(context.options, context.expected(), /*sees_packets=*/false));
  ASSIGN_OR_RETURN(auto exports, OpenExports({stream.AsFile(), file,
                                              LooksLikeCapture(stream.head()), context.more_follow},
                                             context.exports, context.report));
  return std::make_unique<ExportsAs>(*features, std::move(exports));
}

// Tried in order.
const std::vector<Format>& Formats() {
  static const std::vector<Format> formats = [] {
    std::vector<Format> all = {
        {.name = "pcap", .recognises = LooksLikeCapture, .open_binary = OpenAsCapture},
        {.name = "netflow", .recognises = LooksLikeExports, .open_binary = OpenAsExports}};
    for (const auto format : kMonitorFormats) all.push_back(format());
    all.push_back({.name = "csv",
                   .recognises = [](std::string_view head) { return !LooksLikeJson(head); },
                   .open_table = OpenFlowTable});
    return all;
  }();
  return formats;
}

absl::StatusOr<const Format*> ChooseFormat(const std::string& name, std::string_view head) {
  const auto recognised = std::ranges::find_if(
      Formats(), [&](const Format& format) { return format.recognises(head); });
  if (name.empty() && recognised == Formats().end()) {
    RETURN_IF_ERROR(RefuseForeignFile(head));
    RETURN_IF_ERROR(RefuseForeignText(head));
    return InvalidArgument("it is JSON, but no flow log of Zeek, Suricata, Azure or Google");
  }
  ASSIGN_OR_RETURN(const Format* format,
                   name.empty() ? &*recognised : FindByName(Formats(), name, "format"));
  if (format->open_binary != nullptr) return format;
  // An archive or a database may hold the text of a log.
  RETURN_IF_ERROR(RefuseForeignFile(head));
  // A log that shows what it is may have NULs in it.
  const bool is_shown = recognised != Formats().end() && format == &*recognised;
  if (format->open_log != nullptr && is_shown) return format;
  if (name != "csv") RETURN_IF_ERROR(RefuseForeignText(head));
  RETURN_IF_ERROR(RequireText(head));
  return format;
}

// A table of Zeek's columns has those as its features, unless counters are needed.
absl::StatusOr<const Format*> ChooseFormat(const ReadContext& context, std::string_view head) {
  const bool as_table = context.options.format.empty() && !context.NeedsCounters() &&
                        ZeekTableFormat().recognises(head);
  return ChooseFormat(as_table ? "csv" : context.options.format, head);
}

}  // namespace

std::vector<std::string> InputFormats() { return NamesOf(Formats()); }

absl::StatusOr<FileContent> ContentOf(std::string_view head, const InputOptions& options) {
  ASSIGN_OR_RETURN(const Format* format, ChooseFormat(options.format, head));
  if (format->open_binary != nullptr) return FileContent::kBinaryTraffic;
  return format->open_log != nullptr ? FileContent::kFlows : FileContent::kTable;
}

absl::StatusOr<std::unique_ptr<FlowSource>> OpenSource(ByteStream& stream, const std::string& file,
                                                       ReadContext& context) {
  const std::string_view head = WholeLinesOf(stream);
  ASSIGN_OR_RETURN(const Format* format, ChooseFormat(context, head));
  context.is_table = false;
  if (format->open_binary != nullptr) return format->open_binary(stream, file, context);
  if (format->open_log != nullptr) {
    return ReadLog(stream, std::bind_front(format->open_log, head, file), context);
  }
  ASSIGN_OR_RETURN(auto reader, format->open_table(head, file, context));
  return ReadTable(stream, std::move(reader));
}

absl::StatusOr<std::unique_ptr<LineParser>> OpenLineParser(std::string_view head,
                                                           const std::string& file,
                                                           ReadContext& context) {
  ASSIGN_OR_RETURN(const Format* format, ChooseFormat(context, head));
  if (format->open_binary != nullptr) return InvalidArgument("{}", kOnlyTextIsFollowed);
  if (format->open_log != nullptr) return format->open_log(head, file, context);
  return format->open_table(head, file, context);
}

absl::StatusOr<std::unique_ptr<LineParser>> OpenBesideFlows(std::string_view head,
                                                            const std::string& file,
                                                            ReadContext& context) {
  ASSIGN_OR_RETURN(auto parser, ZeekFormat().open_log(head, file, context));
  parser->ListOpenConnections();
  return parser;
}

}  // namespace driftgate
