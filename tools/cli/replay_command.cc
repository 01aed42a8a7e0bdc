#include <algorithm>

#include "lib/base/text.h"
#include "lib/flow/feature_sets.h"
#include "tools/cli/first_model.h"
#include "tools/cli/intel_input.h"
#include "tools/cli/replay_output.h"
#include "tools/report/figures.h"
#include "tools/report/replay_page.h"

namespace driftgate {
namespace {

struct ReplayCommand {
  FlowInput input;
  IntelInput intel;
  std::string model_path;
  int64_t train_flows = 0;
  std::vector<std::string> policies;
  int label_delay = 0;
  int64_t label_budget = 0;
  std::string answer_delay;
  double answer_errors = 0;
  std::string out;
  std::string verdicts_path;
  std::string report_path;

  absl::Status Run(const Cli& cli) {
    ASSIGN_OR_RETURN(Settings settings, cli.LoadSettings());
    RETURN_IF_ERROR(CheckUsage(settings));
    RETURN_IF_ERROR(intel.Load(settings.detection));
    settings.loop.labels.input_delay_windows = label_delay;
    ASSIGN_OR_RETURN(ModelPtr first, OpenInputs(cli, settings));
    ASSIGN_OR_RETURN(OutputFile verdict_file, OutputFile::Create(verdicts_path));
    ASSIGN_OR_RETURN(OutputFile page, OutputFile::Create(report_path));
    if (train_flows > 0) {
      ASSIGN_OR_RETURN(first, TrainOnInput(input, settings.loop.controller, train_flows));
    }
    ASSIGN_OR_RETURN(
        const Duration delay,
        (answer_delay.empty() ? Duration() : ParseSpan("--answer-delay", answer_delay)));
    const bool may_be_site = MayBeSite(settings);
    std::unique_ptr<ReplayRuns> runs;
    if (may_be_site)
      runs = ReplaySite(settings, policies,
                        {.delay = delay, .error_rate = answer_errors, .total = label_budget});

    bool is_settled = false;
    const auto replay = [&](const FlowBatch& batch) -> absl::Status {
      if (!is_settled && (runs == nullptr || !batch.empty())) {
        is_settled = true;
        if (runs == nullptr || !HasAddressedFlow(batch)) {
          ASSIGN_OR_RETURN(runs, StartFlowRuns(settings, first));
        }
      }
      return runs->Add(batch, verdict_file);
    };
    Progress progress("Replaying");
    const absl::Status read =
        input.Read(progress, replay, INT64_MAX,
                   may_be_site ? SiteReplay::kBatchFlows : FlowInput::kBatchFlows);
    if (input.flows() <= train_flows) {
      RETURN_IF_ERROR(read);
      return InvalidArgument("--train-flows leaves none of the {} to replay",
                             Counted(input.flows(), "flow"));
    }
    if (IsWrongUsage(read) || runs == nullptr) return read;
    ASSIGN_OR_RETURN(const ReplayOutcome outcome, runs->Finish());
    RETURN_IF_ERROR(verdict_file.Commit());
    const VersionedModel& last = outcome.policies.front().result.incumbent;
    if (!out.empty() && !last)
      return InvalidArgument("the input is too short to learn a model from");
    if (!out.empty()) RETURN_IF_ERROR(WriteFileAtomically(out, last.model->bytes()));

    Json document = ReplayJson(outcome);
    document["train_flows"] = train_flows;
    AddReadCounts(input.report(), document);
    cli.Print(document, ReplayText(outcome));
    if (page) {
      std::vector<ReplayResult> results;
      for (const PolicyOutcome& one : outcome.policies) results.push_back(one.result);
      page.WriteLine(report::ReplayPage({policies, results, outcome.never.result, label_budget},
                                        Describe(settings, read, results.front().of_site))
                         .str());
    }
    RETURN_IF_ERROR(page.Commit());
    return read;
  }

  static bool HasAddressedFlow(const FlowBatch& batch) {
    for (size_t row = 0; row < batch.size(); ++row) {
      if (HasAddressesAndTime(batch.record(row))) return true;
    }
    return false;
  }

  // Whether nothing that was asked for needs the loop of flow models.
  bool MayBeSite(const Settings& settings) const {
    return settings.loop.labels.unit == "activity" && model_path.empty() && train_flows == 0 &&
           label_delay == 0 && out.empty() &&
           std::ranges::all_of(
               policies, [](const std::string& name) { return name == "auto" || name == "never"; });
  }

  absl::StatusOr<std::unique_ptr<ReplayRuns>> StartFlowRuns(const Settings& settings,
                                                            const ModelPtr& first) const {
    if (!answer_delay.empty() || answer_errors > 0) {
      return WrongUsage(
          "--answer-delay and --answer-errors are for questions about activities, which need flows "
          "with addresses and times, the policy auto, and no flow model in or out; for labels of "
          "single flows, use --label-delay");
    }
    ASSIGN_OR_RETURN(const int64_t flows, (label_budget > 0 ? input.CountFlows() : 0));
    return ReplayFlows(settings, policies, input.schema(),
                       {first, label_budget, flows - train_flows, !report_path.empty()});
  }

  absl::Status CheckUsage(const Settings& settings) {
    if (policies.empty()) policies = {settings.loop.controller.policy};
    for (std::string& name : policies) {
      const auto policy = FindPolicy(name);
      if (!policy.ok()) return WrongUsage(MessageOf(policy.status()));
      name = (*policy)->name;
    }
    if (policies.size() > 1 && (!out.empty() || !verdicts_path.empty())) {
      return WrongUsage("--out and --verdicts take one policy");
    }
    return absl::OkStatus();
  }

  // Returns --model, or null.
  absl::StatusOr<ModelPtr> OpenInputs(const Cli& cli, const Settings& settings) {
    ModelPtr model;
    if (!model_path.empty()) {
      ASSIGN_OR_RETURN(model, Model::FromFile(model_path));
    }
    InputOptions options = settings.input;
    options.sightings = true;
    RETURN_IF_ERROR(input.Open(options, model ? &model->schema() : nullptr));
    RETURN_IF_ERROR(
        input.RefuseOverwriting({out, verdicts_path, report_path},
                                intel.Files(settings.detection, {model_path, cli.config_path()})));
    return model;
  }

  report::Provenance Describe(const Settings& settings, const absl::Status& read,
                              bool of_site) const {
    report::Provenance run{
        .schema = input.schema(), .settings = settings.ToJson(), .defaults = Settings().ToJson()};
    run.AddFiles("Flows", input.files());
    if (!intel.lists().empty()) run.AddFiles("Indicators", intel.lists());
    if (!input.rules_path().empty()) run.AddFiles("Label rules", {input.rules_path()});
    if (!model_path.empty()) {
      run.AddFiles("First model", {model_path});
    } else if (train_flows > 0) {
      run.inputs.emplace_back("First model",
                              fmt::format("Trained on the first {}, which are not replayed",
                                          report::Many(train_flows, "flow")));
    } else {
      run.inputs.emplace_back(
          "First model", of_site
                             ? "None given: the behaviours work alone until there are answers"
                             : "None given: it learns a novelty baseline from the first windows");
    }
    run.AddReadCounts(input.report());
    run.flags = {{"--policies", absl::StrJoin(policies, ",")},
                 {"--label-delay", std::to_string(label_delay)},
                 {"--label-budget", label_budget > 0 ? std::to_string(label_budget) : "no limit"}};
    if (!answer_delay.empty()) run.flags.emplace_back("--answer-delay", answer_delay);
    if (answer_errors > 0) run.flags.emplace_back("--answer-errors", fmt::to_string(answer_errors));
    if (!read.ok()) run.read_error = MessageOf(read);
    return run;
  }
};

}  // namespace

void AddReplayCommand(CLI::App& app, Cli& cli) {
  const auto state = std::make_shared<ReplayCommand>();
  CLI::App& command = cli.Add(
      app, "replay", "Runs the whole loop on recorded traffic, whose labels play the analyst",
      "  driftgate replay conn.log.gz --home 10.0.0.0/8 --set labels.per_day=40 --answer-delay 1h\n"
      "  driftgate replay week.csv.gz --train-flows 10000 --label-budget 1000\n"
      "  driftgate replay week.csv.gz --model first.model --policies always,point,vbc-sg "
      "--label-delay 2",
      state);
  state->input.Declare(command, cli);
  state->input.DeclareJobs(command);
  CLI::Option* model =
      command
          .add_option("--model", state->model_path,
                      "The first incumbent; with none, it starts as on a first day")
          ->type_name("MODEL");
  command
      .add_option("--train-flows", state->train_flows,
                  "Trains it on the first N flows, which are not replayed")
      ->transform(Between(2, INT64_MAX))
      ->excludes(model)
      ->type_name("N");
  CLI::Option* policy = cli.AddSettingFlag(command, "--policy", "policy", "NAME",
                                           "When a challenger is committed [auto]");
  ListOption(command, "--policies", state->policies, "Several, side by side")
      ->excludes(policy)
      ->type_name("A,B");
  cli.AddSettingFlag(command, "--monitor", "monitor", "NAME", "What raises alarms [ks]");
  cli.AddSettingFlag(command, "--learner", "learner", "NAME", "How models are trained [trees]");
  cli.AddSettingFlag(command, "--seed", "seed", "N", "Seeds every draw [1]");
  cli.AddSettingFlag(command, "--home", "network.home", "CIDR,...",
                     "The site's own networks [the private ranges]");
  state->intel.Declare(command, cli);
  command
      .add_option("--answer-delay", state->answer_delay,
                  "How late each answer about an activity comes, such as 1h or 3d [0]")
      ->type_name("DURATION");
  command
      .add_option("--answer-errors", state->answer_errors, "The share of them that are wrong [0]")
      ->check(CLI::Range(0.0, 1.0).description(""))
      ->type_name("SHARE");
  command
      .add_option("--label-delay", state->label_delay, "How late each label of a flow comes [0]")
      ->transform(Between(0, 1'000'000))
      ->type_name("WINDOWS");
  command
      .add_option("--label-budget", state->label_budget,
                  "The most labels in all, released evenly over the input")
      ->transform(Between(1, INT32_MAX))
      ->type_name("N");
  command.add_option("--out", state->out, "Writes the last flow model")->type_name("MODEL");
  command.add_option("--verdicts", state->verdicts_path, "Writes a line of JSON for each flow")
      ->type_name("FILE");
  command.add_option("--report", state->report_path, "Writes the result as a page with charts")
      ->type_name("FILE.html");
}

}  // namespace driftgate
