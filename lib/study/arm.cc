#include "lib/study/arm.h"

#include <algorithm>

#include "lib/base/statistics.h"
#include "lib/sensor/window_builder.h"
#include "lib/study/offline_loop.h"

namespace driftgate {
namespace {

constexpr size_t kRecentWindows = 5;

// Scores `window` and adds the verdicts to `accuracy`.
void Evaluate(const Model& model, const FlowBatch& window, Accuracy& accuracy) {
  std::vector<double> scores;
  model.Score(window.features(), scores);
  for (size_t row = 0; row < window.size(); ++row)
    accuracy.Add(window.record(row).label, model.Alerts(scores[row]));
}

double BalancedAccuracy(const Model& model, const FlowBatch& window) {
  Accuracy accuracy;
  Evaluate(model, window, accuracy);
  return accuracy.balanced().value_or(0);
}

// At a prevalence of one half, this is the very window that the monitor sees.
FlowBatch StreamWindow(const Timeline& timeline, int number, double attack_share,
                       Role role = Role::kEvaluation) {
  FlowBatch window;
  timeline.Draw(role, "stream", number, attack_share).Fill(window, timeline.options.window_flows);
  return window;
}

void ValueCommit(const Model& before, const Model& after, const Timeline& timeline,
                 CommitRecord& commit) {
  double gain = 0;
  for (int ahead = 1; ahead <= std::min(kHorizons.back(), timeline.options.windows - commit.window);
       ++ahead) {
    const FlowBatch window = StreamWindow(timeline, commit.window + ahead, 0.5);
    gain += BalancedAccuracy(after, window) - BalancedAccuracy(before, window);
    const auto* const horizon = std::ranges::find(kHorizons, ahead);
    if (horizon != kHorizons.end()) commit.values[horizon - kHorizons.begin()] = gain / ahead;
  }
}

// What the controller is shown of the timeline.
class Observer {
 public:
  Observer(const Timeline& timeline, const Policy& policy, const ControllerOptions& options,
           const v1::FeatureSchema& schema)
      : timeline_(timeline),
        chooses_labels_(policy.training.chooses_labels),
        stream_(WindowsOf(timeline, policy, options), schema, "study", timeline.seed),
        probe_({.flows = timeline.options.window_flows, .sample_flows = 0, .sample_alerts = 0},
               schema, "probe", timeline.seed) {}

  // No flow of the evaluation role is ever labelled: a policy that chooses its labels sees the
  // training role instead, and any other finds its contested flows in the probe role.
  internal::Window Window(const Deployment& deployment, int number) {
    if (chooses_labels_) return Observe(Role::kTraining, deployment, number, stream_);
    internal::Window window = Observe(Role::kEvaluation, {deployment.incumbent}, number, stream_);
    if (deployment.shadows.empty()) return window;
    const internal::Window probed = Observe(Role::kProbe, deployment, number, probe_);
    for (const internal::Sample& sample : probed.samples()) {
      if (sample.shadow_version() != 0) *window.add_samples() = sample;
    }
    return window;
  }

 private:
  // Where the pools answer for evidence, a window need keep only what the monitor reads.
  static WindowOptions WindowsOf(const Timeline& timeline, const Policy& policy,
                                 const ControllerOptions& options) {
    const int flows = timeline.options.window_flows;
    if (policy.training.chooses_labels) return {.flows = flows};
    return {.flows = flows, .sample_flows = options.monitor.sample_flows, .sample_alerts = 0};
  }

  internal::Window Observe(Role role, const Deployment& deployment, int number,
                           WindowBuilder& builder) {
    const FlowBatch flows = StreamWindow(timeline_, number, timeline_.options.prevalence, role);
    scores_.Compute(deployment, flows.features());
    std::optional<internal::Window> window;
    for (size_t row = 0; row < flows.size(); ++row) window = builder.Add(flows, row, scores_);
    return std::move(window).value_or(internal::Window());
  }

  const Timeline& timeline_;
  bool chooses_labels_;
  WindowBuilder stream_;
  WindowBuilder probe_;
  BatchScores scores_;
};

// Adds what only the store knows.
absl::Status CloseAccounts(OfflineLoop& loop, const std::vector<int64_t>& committed_versions,
                           ArmRun& run) {
  ASSIGN_OR_RETURN(const std::vector<v1::Proposal> proposals, loop.Proposals());
  run.outcomes = Outcomes(proposals);
  run.swaps = loop.swaps();
  for (size_t i = 0; i < run.commits.size(); ++i) {
    const auto proposal =
        std::ranges::find(proposals, committed_versions[i], &v1::Proposal::challenger_version);
    if (proposal->trigger() == v1::TRIGGER_DRIFT)
      run.commits[i].drift_score = proposal->drift().score();
  }
  return loop.store().Transact([&](Tables& tables) {
    const RequestCounts asked = tables.requests.CountFromWindow(0);
    run.labels[v1::PURPOSE_PROBE] += asked.probes;
    run.labels[v1::PURPOSE_HEALTH] += asked.health;
    run.labels[v1::PURPOSE_TRAINING] += asked.all - asked.probes - asked.health;
    return absl::OkStatus();
  });
}

}  // namespace

absl::StatusOr<ArmRun> RunArm(const Arm& arm, ControllerOptions options, const Timeline& timeline,
                              const ModelPtr& first, const MemberTrainer& train) {
  ASSIGN_OR_RETURN(const Policy* policy, FindPolicy(arm.policy));
  options.policy = arm.policy;
  options.seed = timeline.seed;
  options.training.fresh_labels = 2 * arm.size;
  options.training.preprocessing = arm.preprocessing;
  options.training.top_up = options.training.top_up || policy->training.chooses_labels;
  options.gate.probe_size = arm.probe_size;
  const bool validates = policy->gate.needs.probabilities;
  AnalystEvidence analyst({.input_only = true}, timeline.seed);
  PoolSource pools(timeline, options.monitor, validates ? options.training.validation_labels : 0,
                   analyst);
  EvidenceSource& source =
      policy->training.chooses_labels ? static_cast<EvidenceSource&>(analyst) : pools;
  ASSIGN_OR_RETURN(OfflineLoop loop,
                   OfflineLoop::Start(options, RetentionOptions(), source, first, train));
  const StreamOptions& stream = timeline.options;
  Observer observer(timeline, *policy, options, first->schema());

  ArmRun run;
  std::vector<double>& accuracies = run.by_window;
  std::vector<int64_t> committed_versions;
  for (int number = 1; number <= stream.windows; ++number) {
    const Deployment deployment = loop.controller().deployment();
    const VersionedModel& incumbent = deployment.incumbent;
    const FlowBatch balanced = StreamWindow(timeline, number, 0.5);
    Evaluate(*incumbent.model, balanced, run.accuracy);
    accuracies.push_back(BalancedAccuracy(*incumbent.model, balanced));
    if (stream.label_budget > 0)
      analyst.budget().Release(stream.label_budget * number / stream.windows);
    // The clock stands still: nothing in a study waits, and no baseline spans a day.
    RETURN_IF_ERROR(loop.Close(observer.Window(deployment, number), Time()));

    const VersionedModel& next = loop.controller().incumbent();
    if (next.version <= incumbent.version) continue;
    CommitRecord& commit = run.commits.emplace_back(CommitRecord{
        .window = number,
        .recent_accuracy =
            Mean(std::span(accuracies).last(std::min(kRecentWindows, accuracies.size())))});
    committed_versions.push_back(next.version);
    ValueCommit(*incumbent.model, *next.model, timeline, commit);
  }
  run.labels = pools.labels();
  RETURN_IF_ERROR(CloseAccounts(loop, committed_versions, run));
  return run;
}

}  // namespace driftgate
