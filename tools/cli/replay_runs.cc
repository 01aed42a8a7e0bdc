#include "tools/cli/replay_runs.h"

#include "lib/flow/record_json.h"
#include "lib/study/never_adapt.h"

namespace driftgate {
namespace {

PolicyOutcome OutcomeOf(std::string name, SiteReplay& site) {
  PolicyOutcome outcome{std::move(name), site.Finish(), site.Incidents()};
  outcome.false_incidents = site.hosts().FalseIncidents(outcome.incidents);
  outcome.attackers = site.hosts().Attackers(outcome.incidents);
  return outcome;
}

class FlowRuns final : public ReplayRuns {
 public:
  explicit FlowRuns(const Settings& settings)
      : behaviours_(settings.detection, settings.incidents, {}, {.answers = false}) {}

  void Start(std::string policy, std::unique_ptr<Replay> replay) {
    replays_.emplace_back(std::move(policy), std::move(replay));
  }

  absl::Status Add(const FlowBatch& batch, OutputFile& file) override {
    behaviours_.Add(batch);
    if (batch.empty()) return absl::OkStatus();
    for (const auto& [policy, replay] : replays_) RETURN_IF_ERROR(replay->Add(batch, verdicts_));
    never_.Add(batch, *replays_.front().second);
    for (size_t row = 0; file && row < batch.size(); ++row) {
      const Verdict& verdict = verdicts_[row];
      line_.clear();
      AppendVerdictJson(batch.record(row), verdict.score, verdict.alert, verdict.model_version,
                        line_, verdict.alert ? kModelKind : "");
      file.WriteLine(line_);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<ReplayOutcome> Finish() override {
    ReplayOutcome outcome{.never = OutcomeOf("never", behaviours_)};
    // What share of a host's flows the behaviours found says nothing of these policies.
    outcome.never.attackers.clear();
    for (const auto& [policy, replay] : replays_) {
      PolicyOutcome& one = outcome.policies.emplace_back(outcome.never);
      one.name = policy;
      ASSIGN_OR_RETURN(one.result, replay->Finish());
    }
    outcome.never.result = never_.Finish(outcome.policies.front().result);
    return outcome;
  }

 private:
  std::vector<std::pair<std::string, std::unique_ptr<Replay>>> replays_;
  NeverAdapt never_;
  SiteReplay behaviours_;
  std::vector<Verdict> verdicts_;
  std::string line_;
};

class SiteRuns final : public ReplayRuns {
 public:
  SiteRuns(const Settings& settings, std::vector<std::string> policies, AnalystOptions analyst)
      : policies_(std::move(policies)),
        never_(settings.detection, settings.incidents, {}, {.answers = false}) {
    if (std::ranges::count(policies_, "auto") == 0) return;
    LearnerSettings learner = LearnerSettingsOf(settings.loop);
    learner.needs_approval = false;
    everything_.emplace(settings.detection, settings.incidents, learner, analyst);
    analyst.trains = false;
    answers_alone_.emplace(settings.detection, settings.incidents, learner, analyst);
  }

  absl::Status Add(const FlowBatch& batch, OutputFile& file) override {
    const std::vector<const Kind*>* reasons = &never_.Add(batch);
    int64_t version = 0;
    if (everything_ && answers_alone_) {
      version = everything_->model_version();
      reasons = &everything_->Add(batch);
      answers_alone_->Add(batch);
    }
    for (size_t row = 0; file && row < batch.size(); ++row) {
      const Kind* const reason = (*reasons)[row];
      line_.clear();
      AppendVerdictJson(batch.record(row), 0, reason != nullptr, version, line_,
                        reason != nullptr ? reason->name : "");
      file.WriteLine(line_);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<ReplayOutcome> Finish() override {
    ReplayOutcome outcome{.never = OutcomeOf("never", never_)};
    PolicyOutcome everything;
    if (everything_ && answers_alone_) {
      everything = OutcomeOf("auto", *everything_);
      outcome.answers_alone = OutcomeOf("answers alone", *answers_alone_);
    }
    for (const std::string& policy : policies_)
      outcome.policies.push_back(policy == "auto" ? everything : outcome.never);
    return outcome;
  }

 private:
  std::vector<std::string> policies_;
  SiteReplay never_;
  std::optional<SiteReplay> everything_;
  std::optional<SiteReplay> answers_alone_;
  std::string line_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<ReplayRuns>> ReplayFlows(const Settings& settings,
                                                        const std::vector<std::string>& policies,
                                                        const v1::FeatureSchema& schema,
                                                        const FlowRunOptions& options) {
  auto runs = std::make_unique<FlowRuns>(settings);
  LoopOptions loop = settings.loop;
  for (const std::string& policy : policies) {
    loop.controller.policy = policy;
    ASSIGN_OR_RETURN(std::unique_ptr<Replay> replay, Replay::Start(loop, schema, options.first));
    if (options.label_budget > 0) replay->SetBudget(options.label_budget, options.flows);
    if (options.keeps_trace) replay->KeepTrace();
    runs->Start(policy, std::move(replay));
  }
  return runs;
}

std::unique_ptr<ReplayRuns> ReplaySite(const Settings& settings,
                                       const std::vector<std::string>& policies,
                                       const AnalystOptions& analyst) {
  return std::make_unique<SiteRuns>(settings, policies, analyst);
}

}  // namespace driftgate
