#include "lib/ingest/files/survey.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include <absl/strings/ascii.h>

#include "lib/base/text.h"
#include "lib/capture/capture_source.h"
#include "lib/ingest/files/listing.h"
#include "lib/ingest/files/tar.h"
#include "lib/ingest/formats/formats.h"
#include "lib/ingest/formats/json_line.h"

namespace driftgate {
namespace {

// The time of one record may be wrong.
constexpr size_t kSurveyedRecords = 16;

size_t RecordsIn(const FlowBatch& batch) { return batch.size() + batch.sightings().size(); }

std::optional<Time> EarliestIn(const FlowBatch& batch) {
  std::vector<Time> times;
  for (size_t row = 0; row < batch.size(); ++row) {
    if (const std::optional<Time> time = batch.record(row).event_time()) times.push_back(*time);
  }
  for (const Sighting& sighting : batch.sightings()) times.push_back(TimeOf(sighting));
  return times.empty() ? std::nullopt : std::optional(std::ranges::min(times));
}

// Returns how much of `head` leads up to the end of its first record.
size_t ParseFirstRecords(std::string_view head, LineParser& parser, FlowBatch& batch) {
  const std::string padded = std::string(head).append(kLinePadding, '\0');
  std::string_view rest(padded.data(), head.size());
  const char ending = head.find('\n') == std::string_view::npos ? '\r' : '\n';
  size_t first_end = 0;
  for (int64_t number = 1; !rest.empty() && RecordsIn(batch) < kSurveyedRecords; ++number) {
    const RawLine record =
        parser.FirstRecordOf(rest, ending).value_or(RawLine{rest, rest.size(), true});
    rest.remove_prefix(record.size);
    const std::string_view line = LineContent(record.text);
    if (line.empty()) continue;
    if (!parser.Parse(line, number, batch).ok()) break;
    parser.Flush(batch, SIZE_MAX);
    if (first_end == 0 && !batch.blank()) first_end = line.data() + line.size() - padded.data();
  }
  return first_end;
}

void SurveyText(std::string_view head, const InputOptions& options, FileSurvey& survey) {
  ReadReport unheard;
  ReadContext context{options, unheard};
  context.options.features.clear();
  context.options.sightings = true;
  const auto parser = OpenLineParser(head, survey.file.name(), context);
  if (!parser.ok()) {
    survey.cause = MessageOf(parser.status());
    return;
  }
  (*parser)->ListOpenConnections();
  FlowBatch batch((*parser)->schema());
  const size_t first_end = ParseFirstRecords(head, **parser, batch);
  survey.first = EarliestIn(batch);
  if (survey.first) survey.fingerprint = StableHash(head.substr(0, first_end));
  survey.fingerprint_bytes = first_end;
  survey.has_flows = !batch.empty();
  survey.has_addresses = survey.has_flows && !batch.record(0).src_ip.empty();
  if ((*parser)->schema().feature_set() == kTableFeatures) return;
  survey.content = (*parser)->content();
  if (survey.content == FileContent::kOtherLog) survey.cause = "Zeek's other logs hold no flows";
  if (survey.content == FileContent::kFlows && (*parser)->has_unique_ids())
    survey.writer = StableHash(SeriesOf(survey.file.path) + (head.starts_with('{') ? "{" : ""));
}

bool IsNamedAsTable(const FileSurvey& survey) {
  const std::string name = absl::AsciiStrToLower(SeriesOf(survey.file.path));
  return name.ends_with("csv") || name.ends_with("tsv") || name.ends_with("binetflow");
}

absl::StatusOr<FileSurvey> SurveyHead(const InputFile& file, const InputOptions& options,
                                      bool may_grow, size_t head_bytes) {
  ASSIGN_OR_RETURN(const auto stream, ByteStream::OpenAny(file, head_bytes));
  FileSurvey survey{.file = file, .is_compressed = stream->is_compressed()};
  std::string_view head = stream->head();
  const bool has_more = head.size() == head_bytes;
  const bool is_text = head.substr(0, 512).find('\0') == std::string_view::npos;
  if (may_grow && is_text && !has_more && !survey.is_compressed && !IsJsonDocument(head))
    head = head.substr(0, head.rfind('\n') + 1);
  survey.head_bytes = head.size();
  if (Trim(head).empty()) {
    RETURN_IF_ERROR(At(file.name(), stream->status()));
    return survey;
  }
  const absl::StatusOr<FileContent> content =
      LooksLikeTar(head) ? FileContent::kArchive : ContentOf(head, options);
  survey.content = content.value_or(FileContent::kUnknown);
  survey.cause = MessageOf(content.status());
  if (survey.content == FileContent::kFlows || survey.content == FileContent::kTable)
    SurveyText(has_more && !IsJsonDocument(head) ? head.substr(0, head.find_last_of("\r\n")) : head,
               options, survey);
  survey.is_capture = LooksLikeCapture(head);
  if (survey.is_capture) survey.first_frame = FirstFrameTime(head);
  const bool is_settled = survey.first || survey.has_flows ||
                          survey.content == FileContent::kBinaryTraffic ||
                          survey.content == FileContent::kOtherLog;
  if (!is_settled && has_more && head_bytes < ByteStream::kHeadBytes)
    return SurveyHead(file, options, may_grow, ByteStream::kHeadBytes);
  // Damage can make a log look like anything.
  if (!is_settled) RETURN_IF_ERROR(At(file.name(), stream->status()));
  return survey;
}

}  // namespace

absl::StatusOr<FileSurvey> Survey(const InputFile& file, const InputOptions& options,
                                  bool may_grow) {
  return SurveyHead(file, options, may_grow, kSurveyBytes);
}

bool IsFromMonitor(const FileSurvey& survey) {
  return survey.content == FileContent::kFlows || survey.content == FileContent::kBinaryTraffic ||
         survey.content == FileContent::kOtherLog || survey.is_beside_flows();
}

bool IsTraffic(const FileSurvey& survey, bool among_monitors) {
  if (survey.content == FileContent::kOtherLog) return false;
  if (IsFromMonitor(survey) || survey.has_addresses) return true;
  // A table that cannot be read is an error, and not something to pass over.
  const bool is_table = survey.content == FileContent::kTable && survey.has_flows;
  return !among_monitors && survey.content != FileContent::kEmpty &&
         (is_table || IsNamedAsTable(survey));
}

void ReportNotTraffic(const std::vector<FileSurvey>& files, ReadContext& context) {
  // A name for each series, by cause.
  std::map<std::string, std::map<std::string, std::string>> names;
  for (const FileSurvey& survey : files) {
    context.report.skipped.Add("not_traffic");
    const std::string cause = survey.content == FileContent::kEmpty   ? "it is empty"
                              : survey.content == FileContent::kTable ? "it is no table of flows"
                                                                      : survey.cause;
    names[cause].try_emplace(SeriesOf(survey.file.path),
                             std::filesystem::path(survey.file.path).filename());
  }
  for (const auto& [cause, series] : names) {
    std::vector<std::string> examples;
    for (const auto& [letters, name] : series) examples.push_back(name);
    context.Warn(fmt::format("skipped files such as {}: {}", QuoteSome(examples), cause));
  }
}

}  // namespace driftgate
