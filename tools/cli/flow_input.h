#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "lib/base/lanes.h"
#include "lib/ingest/inputs.h"
#include "lib/labels/label_rule.h"
#include "lib/sensor/window_builder.h"
#include "tools/cli/cli.h"
#include "tools/cli/output.h"

namespace driftgate {

// A command's INPUT arguments, read in batches with their label rules applied.
class FlowInput {
 public:
  static constexpr size_t kBatchFlows = 1024;

  // Adds INPUT, the flags that say how to read it, --config and --set.
  void Declare(CLI::App& command, Cli& cli);
  // Only an optional INPUT and --format, for a command that reads no labels.
  CLI::Option* DeclarePaths(CLI::App& command);
  // Adds --jobs.
  void DeclareJobs(CLI::App& command);
  // Drops the labels that the input has, and says nothing of them.
  void IgnoreLabels() { ignores_labels_ = true; }
  bool has_paths() const { return !paths_.empty(); }
  void Set(std::string path, std::string rules_path);

  // See Inputs::Open.
  absl::Status Open(InputOptions options, const v1::FeatureSchema* expected = nullptr);
  const v1::FeatureSchema& schema() const { return inputs_->schema(); }
  const ReadReport& report() const { return inputs_->report(); }
  const std::vector<std::string>& files() const { return inputs_->files(); }
  const std::string& rules_path() const { return rules_path_; }

  // After Open: wrong usage if writing one of `outputs` would replace an input file, the rules or
  // one of `also_read`. Empty paths are passed over.
  absl::Status RefuseOverwriting(const std::vector<std::string>& outputs,
                                 std::vector<std::string> also_read = {}) const;

  // Hands on the next `limit` flows, or all. If reading fails, the flows before the failure have
  // been handed on.
  using Consumer = std::function<absl::Status(FlowBatch&)>;
  absl::Status Read(Progress& progress, const Consumer& consume,
                    int64_t limit = std::numeric_limits<int64_t>::max(),
                    size_t batch_flows = kBatchFlows);

  // Hands on every flow on up to --jobs threads, a batch to a Job. A Job has a FlowBatch `batch`.
  // Calls of `work(job)` run side by side; those of `finish(job)` come one at a time, in order.
  template <typename Job, typename Work, typename Finish>
  absl::Status ReadInLanes(Progress& progress, Work work, Finish finish) {
    Reading reading;
    const auto take = [&](Job& job) { return ReadBatch(reading, progress, job.batch); };
    lanes_->Run<Job>(take, work, finish);
    return EndReading(reading, progress);
  }

  // After Open: how many flows there are in all, by reading the input a second time.
  absl::StatusOr<int64_t> CountFlows() const;

  std::optional<double> progress() const { return inputs_->progress(); }
  int64_t flows() const { return flows_; }
  // For when the flows read so far lack a class: what would give them one.
  std::string LabelAdvice() const;

 private:
  struct Reading {
    int64_t limit = std::numeric_limits<int64_t>::max();
    size_t batch_flows = kBatchFlows;
    bool at_end = false;
    absl::Status status;
  };

  // False if there are no more flows or sightings.
  bool ReadBatch(Reading& reading, Progress& progress, FlowBatch& batch);
  absl::Status EndReading(const Reading& reading, Progress& progress);
  void Label(FlowBatch& batch);
  void ShowWarnings(bool at_end);
  void ShowLabelWarnings() const;

  std::vector<std::string> paths_;
  std::string format_;
  std::string features_;
  std::string rules_path_;
  int jobs_ = 1;
  bool ignores_labels_ = false;
  InputOptions options_;
  std::vector<LabelRule> rules_;
  std::unique_ptr<Lanes> lanes_;
  std::unique_ptr<Inputs> inputs_;
  int64_t flows_ = 0;
  Accuracy labels_;
  // Flows whose own label a rule contradicted.
  int64_t relabelled_ = 0;
  size_t warnings_shown_ = 0;
};

// What AppendVerdictJson writes for a flow, for a caller that adds to it.
Json VerdictJson(const FlowBatch& batch, size_t row, const Verdict& verdict);

}  // namespace driftgate
