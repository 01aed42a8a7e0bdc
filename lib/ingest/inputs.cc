#include "lib/ingest/inputs.h"

#include <filesystem>

#include "lib/base/text.h"
#include "lib/ingest/files/input_plan.h"
#include "lib/ingest/merge/finished_log.h"
#include "lib/ingest/merge/log_merge.h"

namespace driftgate {

class Inputs::Reader {
 public:
  explicit Reader(const InputOptions& options) : context_{options, report_} {}

  absl::Status Open(const std::vector<std::string>& paths, const v1::FeatureSchema* expected) {
    name_ = paths.size() == 1 ? InputFile{paths.front()}.name() : "the inputs";
    ASSIGN_OR_RETURN(plan_, PlanInputs(paths, context_));
    if (expected != nullptr) context_.schema = *expected;
    const bool only_beside = plan_.steps.front().empty();
    const auto first = NewLog(only_beside ? plan_.beside.front() : plan_.steps.front().front());
    context_.more_follow = NextStepGoesOn();
    ASSIGN_OR_RETURN(context_.schema, first->Open());
    if (HasHostContext(schema())) hosts_.emplace(context_.options.hosts, report_.adjusted);
    merge_.emplace(schema(), report_);
    for (const FileSurvey& log : plan_.beside) {
      merge_->Add(NewLog(log), log);
      Measure(log.file);
    }
    for (const std::vector<FileSurvey>& step : plan_.steps) {
      for (const FileSurvey& log : step) Measure(log.file);
    }
    BeginStep(first);
    return absl::OkStatus();
  }

  absl::Status Read(FlowBatch& batch, size_t limit) {
    for (;;) {
      const size_t first_row = batch.size();
      const absl::StatusOr<Supply> supply = ReadStep(batch, limit);
      if (hosts_ && !context_.is_table) hosts_->Fill(batch, first_row);
      any_traffic_ = any_traffic_ || !batch.empty() ||
                     std::ranges::any_of(batch.sightings(), [](const Sighting& sighting) {
                       return std::holds_alternative<SignatureAlert>(sighting.what);
                     });
      if (!supply.ok() || *supply != Supply::kDry) return supply.status();
      if (step_ == plan_.steps.size()) break;
      ++step_;
      BeginStep(nullptr);
    }
    return any_traffic_ ? absl::OkStatus() : NothingRead();
  }

  std::optional<double> progress() const {
    if (!total_bytes_ || *total_bytes_ == 0) return std::nullopt;
    return static_cast<double>(bytes_read_) / static_cast<double>(*total_bytes_);
  }

  const v1::FeatureSchema& schema() const { return *context_.schema; }
  const ReadContext& context() const { return context_; }
  const InputPlan& plan() const { return plan_; }

 private:
  using Supply = LogMerge::Supply;

  std::shared_ptr<FinishedLog> NewLog(const FileSurvey& survey) {
    return std::make_shared<FinishedLog>(survey, context_, bytes_read_);
  }

  void Measure(const InputFile& file) {
    std::error_code unsized;
    const int64_t size = file.opened
                             ? file.size
                             : static_cast<int64_t>(std::filesystem::file_size(file.path, unsized));
    if (unsized) total_bytes_.reset();
    if (total_bytes_) *total_bytes_ += size;
  }

  // Whether this step and the next are both captures, or both exports.
  bool NextStepGoesOn() const {
    if (step_ + 1 >= plan_.steps.size()) return false;
    const FileSurvey& next = plan_.steps[step_ + 1].front();
    return next.content == FileContent::kBinaryTraffic &&
           next.is_capture == plan_.steps[step_].front().is_capture &&
           plan_.steps[step_].front().content == next.content;
  }

  // `opened` is the step's first log, if that is open already.
  void BeginStep(std::shared_ptr<FinishedLog> opened) {
    alone_.reset();
    if (step_ == plan_.steps.size()) return;
    context_.more_follow = NextStepGoesOn();
    const std::vector<FileSurvey>& step = plan_.steps[step_];
    for (const FileSurvey& survey : step) {
      std::shared_ptr<FinishedLog> log = opened ? std::exchange(opened, nullptr) : NewLog(survey);
      if (step.size() == 1 && plan_.beside.empty()) {
        alone_ = std::move(log);
      } else {
        merge_->Add(std::move(log), survey);
      }
    }
  }

  absl::StatusOr<Supply> ReadStep(FlowBatch& batch, size_t limit) {
    if (step_ == plan_.steps.size()) return merge_->ReadRest(batch, limit);
    return alone_ ? alone_->Fill(batch, limit) : merge_->ReadFlows(batch, limit);
  }

  absl::Status NothingRead() const {
    std::string message = name_ + ": found no flows";
    for (const auto& [reason, count] : report_.skipped.counts())
      message += fmt::format("; skipped {} as {}", count, reason);
    return absl::InvalidArgumentError(message);
  }

  ReadReport report_;
  ReadContext context_;
  std::string name_;
  InputPlan plan_;
  // Past the last step come the names and the open connections that are left.
  size_t step_ = 0;
  std::optional<int64_t> total_bytes_ = 0;
  int64_t bytes_read_ = 0;
  // A flow or a signature alert.
  bool any_traffic_ = false;
  std::optional<HostContext> hosts_;
  std::optional<LogMerge> merge_;
  // The step's file, if there is nothing to merge it with.
  std::shared_ptr<FinishedLog> alone_;
};

Inputs::Inputs(const InputOptions& options) : reader_(std::make_unique<Reader>(options)) {}

Inputs::~Inputs() = default;

absl::StatusOr<std::unique_ptr<Inputs>> Inputs::Open(const std::vector<std::string>& paths,
                                                     const InputOptions& options,
                                                     const v1::FeatureSchema* expected) {
  Require(!paths.empty(), "there is an input");
  std::unique_ptr<Inputs> inputs(new Inputs(options));
  RETURN_IF_ERROR(inputs->reader_->Open(paths, expected));
  return inputs;
}

absl::Status Inputs::Read(FlowBatch& batch, size_t limit) { return reader_->Read(batch, limit); }

const v1::FeatureSchema& Inputs::schema() const { return reader_->schema(); }

const ReadReport& Inputs::report() const { return reader_->context().report; }

const ReasonCounts& Inputs::attack_words() const { return reader_->context().attack_words; }

ReasonCounts Inputs::AdjustedColumns(std::string_view reason) const {
  const auto& columns = reader_->context().adjusted_columns;
  const auto found = columns.find(reason);
  return found == columns.end() ? ReasonCounts() : found->second;
}

const std::vector<std::string>& Inputs::files() const { return reader_->plan().paths; }

std::optional<double> Inputs::progress() const { return reader_->progress(); }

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

}  // namespace driftgate
