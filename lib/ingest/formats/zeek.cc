// Zeek's logs, as TSV or JSON: flows from conn, with the labels that the Stratosphere Laboratory
// adds to it, and names from dns, ssl, quic and http. The rows of its other logs are skipped.
#include <algorithm>
#include <array>
#include <vector>

#include <absl/strings/str_split.h>

#include "lib/base/text.h"
#include "lib/ingest/formats/formats.h"
#include "lib/ingest/formats/json_line.h"
#include "lib/ingest/formats/zeek_plain_row.h"
#include "lib/ingest/formats/zeek_rows.h"

namespace driftgate {
namespace {

constexpr std::string_view kFieldsDirective = "#fields";
constexpr std::string_view kPathDirective = "#path";

// `zeek-cut -m` prints the names of the columns without "#fields".
bool IsBareHeader(std::string_view line) {
  return line.find("id.orig_h\t") != std::string_view::npos &&
         line.find("\tid.resp_h") != std::string_view::npos;
}

class ZeekJsonParser final : public ZeekRows {
 public:
  ZeekJsonParser(LogDecoder decoder, const InputOptions& options, const std::string& file)
      : ZeekRows(std::move(decoder), options, file), json_(fields()) {}

  absl::Status Parse(std::string_view line, int64_t number, FlowBatch& batch) override {
    FlowRecord& flow = decoder().Begin(number);
    if (!json_.Read(line, decoder().rows())) return absl::OkStatus();
    const auto has = [&](Name name) { return !fields()[name].text.empty(); };
    const std::string_view path = fields()[kPath].text;
    if (has(kOrigPkts) || has(kOrigIpBytes) || has(kRespPkts) || has(kRespIpBytes)) {
      NoteConnections(path);
      return AddConnection(path, flow, batch);
    }
    // A stream of all logs in one names the log in each row.
    if (!path.empty() && !first_path_.empty() && path != first_path_) Note(FileContent::kFlows);
    if (first_path_.empty()) first_path_ = path;
    const v1::NameSource source = NameSourceOf(has);
    if (source != v1::NAME_SOURCE_UNSPECIFIED && wants_names()) {
      Note(FileContent::kNames);
      AddName(source, batch);
    } else {
      decoder().rows().Skip("not_a_conn_log", [] { return "it has no 'orig_pkts'"; });
    }
    return absl::OkStatus();
  }

  std::string State() const override { return SaveOpen(); }
  void Resume(std::string_view state) override { RestoreOpen(state); }

 private:
  std::vector<std::string> Answers() override { return json_.StringsIn(fields()[kAnswers]); }

  JsonLine json_;
  std::string first_path_;
};

class ZeekTsvParser final : public ZeekRows {
 public:
  ZeekTsvParser(LogDecoder decoder, const InputOptions& options, const std::string& file)
      : ZeekRows(std::move(decoder), options, file),
        label_is_named_(!options.csv.label_column.empty()) {}

  absl::Status Parse(std::string_view line, int64_t number, FlowBatch& batch) override {
    if (plain_ && AddPlainConnection(*plain_, line, batch)) return absl::OkStatus();
    FlowRecord& flow = decoder().Begin(number);
    RowReporter& rows = decoder().rows();
    if (const std::string_view text = Trim(line); text.starts_with('#'))
      return rows.Here(ReadDirective(text));
    if ((header_.empty() || line.starts_with("ts\t")) && IsBareHeader(line))
      return rows.Here(ReadHeader(fmt::format("{}\t{}", kFieldsDirective, line)));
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
    if (names_ == v1::NAME_SOURCE_UNSPECIFIED) return AddConnection(path_, flow, batch);
    AddName(names_, batch);
    return absl::OkStatus();
  }

  std::string Layout() const override { return header_ + "\n" + path_; }
  std::string State() const override { return Layout() + "\n" + SaveOpen(); }
  void Resume(std::string_view state) override {
    std::vector<std::string> parts = absl::StrSplit(std::string(state), absl::MaxSplits('\n', 2));
    parts.resize(3);
    path_ = parts[1];
    if (parts[0].starts_with(kFieldsDirective)) ReadHeader(parts[0]).IgnoreError();
    RestoreOpen(parts[2]);
  }

 private:
  std::vector<std::string> Answers() override {
    return absl::StrSplit(std::string(fields()[kAnswers].text), ',');
  }

  absl::Status ReadDirective(std::string_view line) {
    decoder().rows().Defer();
    if (line.starts_with(kFieldsDirective)) return ReadHeader(line);
    if (!line.starts_with(kPathDirective)) return absl::OkStatus();
    path_ = Trim(line.substr(kPathDirective.size()));
    if (IsListing(path_)) plain_.reset();
    return absl::OkStatus();
  }

  // The separator is the one that follows "#fields", whatever "#separator" said before the file was
  // last saved.
  absl::Status ReadHeader(std::string_view line) {
    decoder().rows().Defer();
    const std::string_view rest = line.substr(kFieldsDirective.size());
    separator_ = rest.empty() || rest.find('\t') != std::string_view::npos ? '\t' : rest.front();
    plain_.reset();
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
    const auto has = [&](Name name) { return columns_[name] < names.size(); };
    // A conn log that lacks columns is still one, so that its reader says what is missing.
    if (lacking.empty() || has(kConnState)) NoteConnections(path_);
    if (lacking.empty() && label_is_named_ && !has(kLabel) && content() == FileContent::kFlows)
      return InvalidArgument("#fields names no column {}", Quote(fields()[kLabel].name));
    header_ = line;
    width_ = names.size();
    names_ = lacking.empty() || !wants_names() ? v1::NAME_SOURCE_UNSPECIFIED : NameSourceOf(has);
    const bool has_names = names_ != v1::NAME_SOURCE_UNSPECIFIED;
    if (has_names) Note(FileContent::kNames);
    unusable_ =
        lacking.empty() || has_names ? "" : "#fields lacks a conn log's " + QuoteSome(lacking);
    if (lacking.empty() && separator_ == '\t' && !IsListing(path_))
      plain_.emplace(columns_, width_);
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
  std::string path_;
  std::string header_;
  char separator_ = '\t';
  size_t width_ = 0;
  // Of each field; `width_` if there is none.
  std::array<size_t, kNames> columns_{};
  // Under the present header: which names rows give, and why they cannot be read if they cannot.
  v1::NameSource names_ = v1::NAME_SOURCE_UNSPECIFIED;
  std::string unusable_ = "no #fields line comes before it";
  std::vector<std::string_view> cells_;
  // Set while rows are of a conn log, and between tabs.
  std::optional<PlainConnRow> plain_;
};

bool HasZeekHeader(std::string_view head) {
  for (int i = 0; i < 50 && !head.empty(); ++i) {
    const std::string_view line = Trim(TakeLine(head));
    if (line.starts_with("#separator") || line.starts_with(kFieldsDirective)) return true;
  }
  return false;
}

bool IsZeekJson(std::string_view head) {
  return (LooksLikeJson(head) && (HasJsonKey(head, "ts") || HasJsonKey(head, "id_orig_h") ||
                                  HasJsonKey(head, "orig_h"))) ||
         HasJsonKey(head, "id.orig_h");
}

// Whether it is the output of `zeek-cut -m`, with enough columns to be read as a log.
bool IsZeekCut(std::string_view head) {
  std::string_view line;
  while (line.empty() && !head.empty()) line = Trim(TakeLine(head));
  if (line.starts_with('#') || !IsBareHeader(line)) return false;
  const std::vector<std::string> names = absl::StrSplit(std::string(line), '\t');
  const auto has = [&](const char* name) { return std::ranges::count(names, name) > 0; };
  constexpr std::array kOfConn = {"id.orig_p", "id.resp_p", "proto",         "duration",
                                  "orig_pkts", "resp_pkts", "orig_ip_bytes", "resp_ip_bytes"};
  return has("ts") && (std::ranges::all_of(kOfConn, has) || has("query") || has("server_name") ||
                       (has("host") && has("uri")));
}

bool LooksLikeZeek(std::string_view head) {
  return HasZeekHeader(head) || IsZeekCut(head) || IsZeekJson(head);
}

absl::StatusOr<std::unique_ptr<LineParser>> OpenZeek(std::string_view head, const std::string& file,
                                                     ReadContext& context) {
  ASSIGN_OR_RETURN(LogDecoder decoder, LogDecoder::ForLines(context, file));
  if (!LooksLikeJson(head) && (HasZeekHeader(head) || !IsZeekJson(head)))
    return std::make_unique<ZeekTsvParser>(std::move(decoder), context.options, file);
  RETURN_IF_ERROR(RequireJsonLines(head));
  return std::make_unique<ZeekJsonParser>(std::move(decoder), context.options, file);
}

}  // namespace

Format ZeekFormat() { return {.name = "zeek", .recognises = LooksLikeZeek, .open_log = OpenZeek}; }

}  // namespace driftgate
