#include "tools/cli/output.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "lib/base/text.h"
#include "lib/ingest/tables/formulas.h"
#include "tools/cli/cli.h"

namespace driftgate {
namespace {

bool LooksLikeFigure(const std::string& cell) {
  return cell.find_first_not_of("0123456789+-.%e") == std::string::npos;
}

}  // namespace

Progress::Progress(std::string label, bool enabled)
    : label_(std::move(label)),
      on_terminal_(enabled && isatty(STDERR_FILENO) == 1),
      next_(std::chrono::steady_clock::now()) {}

void Progress::Show(std::optional<double> done, const std::string& detail) {
  constexpr int kWidth = 24;
  if (!on_terminal_ || std::chrono::steady_clock::now() < next_) return;
  next_ = std::chrono::steady_clock::now() + std::chrono::milliseconds(100);
  std::string bar;
  if (done) {
    const double share = std::clamp(*done, 0.0, 1.0);
    bar = fmt::format(" [{:<{}}] {:3.0f}%", std::string(static_cast<size_t>(share * kWidth), '='),
                      kWidth, 100 * share);
  }
  fmt::print(stderr, "\r\x1b[K{}{} {}", label_, bar, detail);
  shown_ = true;
}

void Progress::Clear() {
  if (std::exchange(shown_, false)) std::fputs("\r\x1b[K", stderr);
}

Table::Table(std::vector<std::string> header) : has_header_(!header.empty()) {
  if (has_header_) Add(std::move(header));
}

void Table::Add(std::vector<std::string> row) {
  for (std::string& cell : row) cell = Printable(cell);
  rows_.push_back(std::move(row));
}

std::string Table::ToString() const {
  std::vector<size_t> widths;
  std::vector<bool> figures;
  for (size_t i = 0; i < rows_.size(); ++i) {
    widths.resize(std::max(widths.size(), rows_[i].size()));
    figures.resize(widths.size(), has_header_);
    for (size_t column = 0; column < rows_[i].size(); ++column) {
      widths[column] = std::max(widths[column], rows_[i][column].size());
      if (i > 0 && !LooksLikeFigure(rows_[i][column])) figures[column] = false;
    }
  }
  std::string text;
  for (const std::vector<std::string>& row : rows_) {
    std::string line;
    for (size_t column = 0; column < row.size(); ++column) {
      line += figures[column] ? fmt::format("{:>{}}  ", row[column], widths[column])
                              : fmt::format("{:<{}}  ", row[column], widths[column]);
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

absl::StatusOr<OutputFile> OutputFile::Create(const std::string& path) {
  OutputFile file;
  if (!path.empty()) {
    ASSIGN_OR_RETURN(file.draft_, DraftFile::Create(path));
  }
  return file;
}

void OutputFile::WriteLine(std::string_view line) {
  if (!draft_) return;
  draft_->Write(line);
  draft_->Write("\n");
}

absl::Status OutputFile::Commit() { return draft_ ? draft_->Commit() : absl::OkStatus(); }

bool NameSameFile(const std::string& one, const std::string& other) {
  const auto resolved = [](const std::string& path) {
    std::error_code unreadable;
    const auto whole =
        std::filesystem::weakly_canonical(std::filesystem::absolute(path, unreadable), unreadable);
    return unreadable ? path : whole.string();
  };
  return resolved(one) == resolved(other);
}

absl::Status RefuseOverwriting(const std::vector<std::string>& outputs,
                               const std::vector<std::string>& inputs) {
  std::error_code absent;
  for (auto output = outputs.begin(); output != outputs.end(); ++output) {
    // A device or a pipe loses nothing by being written to.
    if (output->empty() || std::filesystem::is_other(*output, absent)) continue;
    if (std::any_of(outputs.begin(), output, std::bind_front(NameSameFile, *output)))
      return WrongUsage(fmt::format("two outputs go to {}; name another file", Printable(*output)));
    if (!std::filesystem::is_regular_file(*output, absent)) continue;
    for (const std::string& input : inputs) {
      if (!std::filesystem::equivalent(*output, input == "-" ? "/dev/stdin" : input, absent))
        continue;
      return WrongUsage(fmt::format("writing {} would replace the input {}; name another file",
                                    Printable(*output), Printable(input)));
    }
  }
  return absl::OkStatus();
}

std::string CsvText(std::string_view text) {
  std::string cell = ValidUtf8(text);
  if (NeedsFormulaGuard(cell)) cell.insert(0, "'");
  if (cell.find_first_of(",;|\t\"\r\n") == std::string::npos) return cell;
  return '"' + absl::StrReplaceAll(cell, {{"\"", "\"\""}}) + '"';
}

std::string CsvFeatureNames(const v1::FeatureSchema& schema) {
  std::string line;
  for (const auto* names : {&schema.numbers(), &schema.texts()}) {
    for (const std::string& name : *names) line += (line.empty() ? "" : ",") + CsvText(name);
  }
  return line;
}

std::string CsvFeatures(const FlowBatch& batch, size_t row) {
  std::string line = fmt::format("{}", fmt::join(batch.features().numbers[row], ","));
  for (const std::string& text : batch.texts(row)) line += "," + CsvText(text);
  return line;
}

void Warn(const std::string& warning) { fmt::print(stderr, "driftgate: warning: {}\n", warning); }

std::string Percent(std::optional<double> share) {
  return share ? fmt::format("{:.1f}%", 100 * *share) : "-";
}

std::string ShortTime(const google::protobuf::Timestamp& time) {
  if (time.seconds() == 0 && time.nanos() == 0) return "-";
  const std::string text = FormatTime(FromProto(time));
  return text.substr(0, text.find('.')) + "Z";
}

Json FlowJson(v1::Flow flow) {
  AddCommunityId(flow);
  Json json = ToJson(flow);
  json.erase("numbers");
  json.erase("texts");
  return json;
}

Json FlowJson(const v1::Flow& flow, const v1::FeatureSchema& schema) {
  Json json = FlowJson(flow);
  Json& features = json["features"] = Json::object();
  for (int i = 0; i < flow.numbers_size(); ++i) features[schema.numbers(i)] = flow.numbers(i);
  for (int i = 0; i < flow.texts_size(); ++i) features[schema.texts(i)] = flow.texts(i);
  return json;
}

std::string Endpoints(const v1::Flow& flow) {
  const auto endpoint = [](const std::string& address, bool has_port, uint32_t port) {
    const bool bracket = has_port && address.find(':') != std::string::npos;
    return (bracket ? "[" + address + "]" : address) + (has_port ? fmt::format(":{}", port) : "");
  };
  std::string text = flow.has_proto() ? ProtocolName(flow.proto()) + " " : "";
  if (flow.has_src_ip() || flow.has_dest_ip() || flow.has_dest_port()) {
    text += endpoint(flow.src_ip(), flow.has_src_port(), flow.src_port()) + " > " +
            endpoint(flow.dest_ip(), flow.has_dest_port(), flow.dest_port());
  }
  return text.empty() ? "-" : text;
}

void AddAccuracy(const Accuracy& accuracy, Json& document) {
  if (const auto rate = accuracy.balanced()) document["balanced_accuracy"] = *rate;
  if (const auto rate = accuracy.recall()) document["recall"] = *rate;
  if (const auto rate = accuracy.fpr()) document["fpr"] = *rate;
}

void AddReadCounts(const ReadReport& report, Json& document) {
  for (const auto& [key, reasons] :
       {std::pair("skipped", &report.skipped), std::pair("adjusted", &report.adjusted)}) {
    Json& counts = document[key] = Json::object();
    for (const auto& [reason, count] : reasons->counts()) counts[reason] = count;
  }
}

std::string EventLine(const v1::Event& event) {
  return fmt::format("{}  {}\n", ShortTime(event.time()), Printable(event.message()));
}

}  // namespace driftgate
