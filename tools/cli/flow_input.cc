#include "tools/cli/flow_input.h"

#include <algorithm>

#include "lib/base/text.h"
#include "lib/config/rules_file.h"

namespace driftgate {
namespace {

// "'DoS' (120), 'Worm' (3)", the rarest last: they are the likeliest slips, so they are all shown.
std::string ListCounts(const ReasonCounts& counts) {
  std::vector<std::pair<std::string, int64_t>> sorted(counts.counts().begin(),
                                                      counts.counts().end());
  std::ranges::stable_sort(sorted, std::greater(), [](const auto& entry) { return entry.second; });
  return absl::StrJoin(sorted, ", ", [](std::string* list, const auto& entry) {
    *list += fmt::format("{} ({})", Quote(entry.first), entry.second);
  });
}

}  // namespace

CLI::Option* FlowInput::DeclarePaths(CLI::App& command) {
  command.add_option("--format", format_, "Overrides what the content suggests")
      ->check(CLI::IsMember(InputFormats()))
      ->type_name("");
  return command
      .add_option("INPUT", paths_,
                  "Captures, logs or tables, plain or compressed: files, folders or -")
      ->type_name("");
}

void FlowInput::Declare(CLI::App& command, Cli& cli) {
  DeclarePaths(command)->required();
  command
      .add_option("--features", features_, "packets.v1 or counters.v1; add +hosts for host context")
      ->type_name("SET");
  command.add_option("--label-rules", rules_path_, "Labels flows by address, port and time")
      ->type_name("FILE");
  cli.AddLabelFlags(command);
  cli.AddSettingsFlags(command);
}

void FlowInput::DeclareJobs(CLI::App& command) {
  jobs_ = LanesPerStream();
  command.add_option("--jobs", jobs_, "Cores to use; no result depends on it [all, up to 4]")
      ->transform(Between(1, 64))
      ->type_name("N");
}

void FlowInput::Set(std::string path, std::string rules_path) {
  paths_ = {std::move(path)};
  rules_path_ = std::move(rules_path);
}

absl::Status FlowInput::Open(InputOptions options, const v1::FeatureSchema* expected) {
  if (!features_.empty() && features_ != kTableFeatures) {
    const auto set = FindFeatureSet(features_);
    if (!set.ok()) return WrongUsage(MessageOf(set.status()));
    features_ = (*set)->name;
  }
  if (expected != nullptr && !features_.empty() && features_ != expected->feature_set()) {
    return InvalidArgument("the model takes {}, not {}", DescribeSchema(*expected),
                           Quote(features_));
  }
  options.format = format_;
  options.features = features_;
  if (!lanes_) lanes_ = std::make_unique<Lanes>(jobs_);
  options.lanes = jobs_ > 1 ? lanes_.get() : nullptr;
  if (!rules_path_.empty()) {
    ASSIGN_OR_RETURN(rules_, ReadLabelRules(rules_path_));
  }
  ASSIGN_OR_RETURN(inputs_, Inputs::Open(paths_, options, expected));
  options_ = std::move(options);
  return absl::OkStatus();
}

absl::Status FlowInput::RefuseOverwriting(const std::vector<std::string>& outputs,
                                          std::vector<std::string> also_read) const {
  also_read.push_back(rules_path_);
  also_read.insert(also_read.end(), files().begin(), files().end());
  return driftgate::RefuseOverwriting(outputs, also_read);
}

absl::Status FlowInput::Read(Progress& progress, const Consumer& consume, int64_t limit,
                             size_t batch_flows) {
  Reading reading{limit, batch_flows};
  absl::Status consumed;
  lanes_->RunBeside([&] {
    for (FlowBatch batch; consumed.ok() && ReadBatch(reading, progress, batch);)
      consumed = consume(batch);
  });
  RETURN_IF_ERROR(consumed);
  return EndReading(reading, progress);
}

bool FlowInput::ReadBatch(Reading& reading, Progress& progress, FlowBatch& batch) {
  if (reading.limit <= 0 || reading.at_end) return false;
  batch.Reset(schema());
  const size_t wanted = std::min<size_t>(reading.batch_flows, reading.limit);
  reading.status = inputs_->Read(batch, wanted);
  reading.at_end = !reading.status.ok() || !batch.full(wanted);
  reading.limit -= static_cast<int64_t>(batch.size());
  flows_ += static_cast<int64_t>(batch.size());
  Label(batch);
  progress.Show(inputs_->progress(), Counted(flows_, "flow"));
  return !batch.blank();
}

absl::Status FlowInput::EndReading(const Reading& reading, Progress& progress) {
  progress.Clear();
  ShowWarnings(reading.at_end);
  return reading.status;
}

absl::StatusOr<int64_t> FlowInput::CountFlows() const {
  if (!inputs_->progress())
    return WrongUsage(
        "a budget is spread over the whole input, so that must be files and not a pipe");
  ASSIGN_OR_RETURN(const auto again, Inputs::Open(paths_, options_, &schema()));
  FlowBatch batch(schema());
  int64_t flows = 0;
  // A fault in the input is reported when it is read in earnest.
  for (bool more = true; more; batch.Resize(0)) {
    more = again->Read(batch, kBatchFlows).ok() && batch.size() == kBatchFlows;
    flows += static_cast<int64_t>(batch.size());
  }
  return flows;
}

void FlowInput::Label(FlowBatch& batch) {
  for (size_t row = 0; ignores_labels_ && row < batch.size(); ++row)
    batch.record(row).label = v1::LABEL_UNSPECIFIED;
  std::vector<v1::Label> own(rules_.empty() ? 0 : batch.size());
  for (size_t row = 0; row < own.size(); ++row) own[row] = batch.record(row).label;
  if (!rules_.empty()) ApplyLabelRules(rules_, batch);
  for (size_t row = 0; row < own.size(); ++row)
    relabelled_ += IsKnown(own[row]) && batch.record(row).label != own[row] ? 1 : 0;
  for (size_t row = 0; row < batch.size(); ++row) labels_.Add(batch.record(row).label, false);
}

std::string FlowInput::LabelAdvice() const {
  if (rules_.empty()) return driftgate::LabelAdvice(report());
  const std::string rules = Printable(rules_path_);
  const int64_t unlabelled = flows_ - labels_.benign - labels_.attacks;
  if (labels_.attacks == 0) return fmt::format("no attack rule in {} matched a flow", rules);
  if (unlabelled == 0) return fmt::format("the rules in {} leave no flow benign", rules);
  return fmt::format(
      "the rules in {} leave {} unlabelled; if those are benign, end the file with a [[rule]] that "
      "has only label = \"benign\"",
      rules, Counted(unlabelled, "flow"));
}

void FlowInput::ShowWarnings(bool at_end) {
  for (; warnings_shown_ < report().warnings.size(); ++warnings_shown_)
    Warn(report().warnings[warnings_shown_]);
  if (!at_end || flows_ == 0) return;
  for (const auto& [reason, count] : report().skipped.counts())
    Warn(fmt::format("skipped {}: {}", reason, count));
  for (const auto& [reason, count] : report().adjusted.counts()) {
    const std::string columns = ListCounts(inputs_->AdjustedColumns(reason));
    Warn(
        fmt::format("adjusted {}: {}{}{}", reason, count, columns.empty() ? "" : ", in ", columns));
  }
  if (!ignores_labels_) ShowLabelWarnings();
}

void FlowInput::ShowLabelWarnings() const {
  if (!inputs_->attack_words().counts().empty())
    Warn("labels taken for attacks: " + ListCounts(inputs_->attack_words()));
  if (relabelled_ > 0) {
    Warn(fmt::format("{} overrode the input's own label on {}", Printable(rules_path_),
                     Counted(relabelled_, "flow")));
  }
  if (labels_.benign == 0 && labels_.attacks > 0 &&
      (report().label_values.size() > 1 || !rules_.empty())) {
    Warn("no flow is labelled benign: " + LabelAdvice());
  }
  if (!rules_.empty() && labels_.benign + labels_.attacks == 0)
    Warn("no label rule matched a flow");
}

Json VerdictJson(const FlowBatch& batch, size_t row, const Verdict& verdict) {
  v1::Flow flow;
  batch.ToProto(row, flow);
  Json line = FlowJson(std::move(flow));
  line["score"] = verdict.score;
  line["alert"] = verdict.alert;
  line["model_version"] = verdict.model_version;
  return line;
}

}  // namespace driftgate
