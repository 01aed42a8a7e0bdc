#include "lib/ingest/inputs.h"

#include <filesystem>

#include "lib/base/text.h"
#include "lib/ingest/folder.h"
#include "lib/ingest/formats/formats.h"

namespace driftgate {
namespace {

namespace fs = std::filesystem;

absl::StatusOr<std::vector<std::string>> ListFiles(const std::vector<std::string>& paths) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    std::error_code error;
    if (path == "-" || !fs::is_directory(path, error)) {
      if (error) return NotFound("cannot open {}: {}", Printable(path), error.message());
      files.push_back(path);
      continue;
    }
    const std::vector<std::string> inside = FilesIn(path, error);
    if (error || inside.empty()) {
      return NotFound("{}: {}", Printable(path),
                      error ? error.message() : "the folder has no files");
    }
    files.insert(files.end(), inside.begin(), inside.end());
  }
  return files;
}

}  // namespace

Inputs::Inputs(const InputOptions& options)
    : context_(std::make_unique<ReadContext>(ReadContext{options, report_})) {}

Inputs::~Inputs() = default;

absl::StatusOr<std::unique_ptr<Inputs>> Inputs::Open(const std::vector<std::string>& paths,
                                                     const InputOptions& options,
                                                     const v1::FeatureSchema* expected) {
  Require(!paths.empty(), "there is an input");
  std::unique_ptr<Inputs> inputs(new Inputs(options));
  ASSIGN_OR_RETURN(inputs->files_, ListFiles(paths));
  inputs->total_bytes_ = 0;
  for (const std::string& file : inputs->files_) {
    std::error_code unsized;
    const auto size = static_cast<int64_t>(fs::file_size(file, unsized));
    if (unsized) inputs->total_bytes_.reset();
    if (inputs->total_bytes_) *inputs->total_bytes_ += size;
  }
  std::optional<v1::FeatureSchema>& schema = inputs->context_->schema;
  if (expected != nullptr) schema = *expected;
  RETURN_IF_ERROR(inputs->OpenNext());
  schema = inputs->source_->schema();
  if (HasHostContext(*schema)) inputs->hosts_.emplace(options.hosts, inputs->report_.adjusted);
  return inputs;
}

const v1::FeatureSchema& Inputs::schema() const { return *context_->schema; }

const ReasonCounts& Inputs::attack_words() const { return context_->attack_words; }

ReasonCounts Inputs::AdjustedColumns(std::string_view reason) const {
  const auto found = context_->adjusted_columns.find(reason);
  return found == context_->adjusted_columns.end() ? ReasonCounts() : found->second;
}

absl::Status Inputs::OpenNext() {
  const std::string& path = files_[next_file_++];
  name_ = path == "-" ? "standard input" : Printable(path);
  ASSIGN_OR_RETURN(stream_, ByteStream::Open(path));
  ASSIGN_OR_RETURN(source_, At(name_, OpenSource(*stream_, name_, *context_)));
  return absl::OkStatus();
}

absl::Status Inputs::Read(FlowBatch& batch, size_t limit) {
  while (source_ != nullptr) {
    const size_t first_row = batch.size();
    const absl::Status status = source_->Read(batch, limit);
    if (hosts_ && !context_->is_table) hosts_->Fill(batch, first_row);
    any_flow_ = any_flow_ || !batch.empty();
    if (status.ok() && batch.size() == limit) return status;
    // Damaged compression is the cause of whatever the reader then made of it.
    RETURN_IF_ERROR(At(name_, stream_->status().ok() ? status : stream_->status()));
    finished_bytes_ += stream_->stored_bytes_read();
    source_.reset();
    if (next_file_ < files_.size()) RETURN_IF_ERROR(OpenNext());
  }
  return any_flow_ || context_->options.on_signature ? absl::OkStatus() : NothingRead();
}

absl::Status Inputs::NothingRead() const {
  std::string message =
      fmt::format("{}: found no flows", files_.size() == 1 ? name_ : "the inputs");
  for (const auto& [reason, count] : report_.skipped.counts()) {
    message += fmt::format("; skipped {} as {}", count, reason);
  }
  return absl::InvalidArgumentError(message);
}

std::string LabelAdvice(const ReadReport& report) {
  if (report.label_values.empty()) {
    return "a table's label column is named with --label-column, and a capture is labelled with "
           "--label-rules, whose last rule can call all other flows benign";
  }
  if (report.label_values.size() == 1)
    return "the only label seen is " + Quote(*report.label_values.begin());
  return fmt::format(
      "the labels seen are {}; if one of them means benign, name it with --benign-label",
      QuoteSome({report.label_values.begin(), report.label_values.end()}));
}

std::optional<double> Inputs::progress() const {
  if (!total_bytes_ || *total_bytes_ == 0) return std::nullopt;
  const int64_t done = finished_bytes_ + (source_ != nullptr ? stream_->stored_bytes_read() : 0);
  return static_cast<double>(done) / static_cast<double>(*total_bytes_);
}

}  // namespace driftgate
