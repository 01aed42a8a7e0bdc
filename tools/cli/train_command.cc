#include "lib/adapt/training.h"
#include "lib/base/text.h"
#include "tools/cli/first_model.h"

namespace driftgate {
namespace {

absl::StatusOr<FirstEvidence> CollectEvidence(FlowInput& input, const ControllerOptions& options,
                                              int64_t limit) {
  EvidenceCollector collector(options.training.per_class, options.monitor.reference_flows,
                              options.seed);
  Progress reading("Reading");
  const auto collect = [&](const FlowBatch& batch) {
    collector.Add(batch);
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(input.Read(reading, collect, limit));
  return std::move(collector).Finish();
}

absl::StatusOr<ModelPtr> TrainUnlabelled(FlowInput& input, const ControllerOptions& options) {
  ASSIGN_OR_RETURN(const FirstEvidence evidence, CollectEvidence(input, options, INT64_MAX));
  return TrainNoveltyBaseline(input.schema(), evidence.traffic,
                              options.training.novelty_alert_share, options.seed);
}

struct TrainCommand {
  FlowInput input;
  std::string out;
  bool unlabelled = false;

  absl::Status Run(const Cli& cli) {
    ASSIGN_OR_RETURN(const Settings settings, cli.LoadSettings());
    RETURN_IF_ERROR(input.Open(settings.input));
    RETURN_IF_ERROR(input.RefuseOverwriting({out}));
    ASSIGN_OR_RETURN(const auto file, DraftFile::Create(out));
    const ControllerOptions& options = settings.loop.controller;
    ASSIGN_OR_RETURN(const ModelPtr model,
                     (unlabelled ? TrainUnlabelled(input, options) : TrainOnInput(input, options)));
    file->Write(model->bytes());
    RETURN_IF_ERROR(file->Commit());

    const v1::Manifest& manifest = model->bundle().manifest();
    const v1::FeatureSchema& schema = model->schema();
    const int support_vectors = model->bundle().members(0).svm().coefficients_size();
    const int trees = model->bundle().members(0).trees().trees_size();
    Json document = {{"learner", manifest.learner()},
                     {"features", schema.numbers_size() + schema.texts_size()},
                     {"rows_benign", manifest.benign().rows()},
                     {"rows_attack", manifest.attack().rows()},
                     {"flows", input.flows()},
                     {"schema", ToJson(schema)},
                     {"support_vectors", support_vectors},
                     {"trees", trees},
                     {"checksum", model->checksum()}};
    Table table;
    table.Add({"Model", out});
    table.Add({"Learner", fmt::format("{}, with {}", manifest.learner(),
                                      trees > 0 ? Counted(trees, "tree")
                                                : Counted(support_vectors, "support vector"))});
    table.Add({"Features", DescribeSchema(schema)});
    if (!schema.texts().empty())
      table.Add({"Categories", QuoteSome({schema.texts().begin(), schema.texts().end()})});
    table.Add({"Trained on",
               unlabelled
                   ? fmt::format("a sample of {}, to alert on {} of flows like them",
                                 Counted(input.flows(), "flow"),
                                 Percent(options.training.novelty_alert_share))
                   : fmt::format("{} benign and {} attack flows of {}", manifest.benign().rows(),
                                 manifest.attack().rows(), input.flows())});
    if (manifest.has_validation_balanced_accuracy()) {
      document["validation_balanced_accuracy"] = manifest.validation_balanced_accuracy();
      table.Add({"Validation", fmt::format("{} balanced accuracy on {} other flows",
                                           Percent(manifest.validation_balanced_accuracy()),
                                           model->bundle().validation_size())});
    }
    AddReadCounts(input.report(), document);
    cli.Print(document, table.ToString());
    return absl::OkStatus();
  }
};

}  // namespace

absl::StatusOr<FirstEvidence> CollectBothClasses(FlowInput& input, const ControllerOptions& options,
                                                 int64_t limit) {
  ASSIGN_OR_RETURN(FirstEvidence evidence, CollectEvidence(input, options, limit));
  const int64_t attacks = std::ranges::count_if(evidence.training, IsAttack);
  if (attacks == 0 || attacks == std::ssize(evidence.training)) {
    return InvalidArgument("training needs both classes, but {} hold {}; {}",
                           Counted(input.flows(), "flow"),
                           evidence.training.empty() ? "no labels"
                           : attacks == 0            ? "only benign labels"
                                                     : "only attack labels",
                           LabelAdvice(input.report()));
  }
  return evidence;
}

absl::StatusOr<ModelPtr> TrainOnInput(FlowInput& input, const ControllerOptions& options,
                                      int64_t limit) {
  ASSIGN_OR_RETURN(FirstEvidence evidence, CollectBothClasses(input, options, limit));
  Progress training("Training");
  training.Show(std::nullopt, "on " + Counted(std::ssize(evidence.training), "flow"));
  return TrainFirstModel(input.schema(), std::move(evidence), options.training.learner,
                         options.seed);
}

void AddTrainCommand(CLI::App& app, Cli& cli) {
  const auto state = std::make_shared<TrainCommand>();
  CLI::App& command =
      cli.Add(app, "train", "Trains a model bundle on labelled flows",
              "  driftgate train monday.csv.gz tuesday.csv.gz --out first.model\n"
              "  driftgate train capture.pcap --label-rules capture.rules.toml --out first.model",
              state);
  state->input.Declare(command, cli);
  state->input.DeclareJobs(command);
  command.add_option("--out", state->out, "The bundle to write")->required()->type_name("MODEL");
  CLI::Option* learner = cli.AddSettingFlag(command, "--learner", "learner", "NAME",
                                            "trees, svm-log, or svm: the paper's pipeline [trees]");
  command
      .add_flag("--unlabelled,--unlabeled", state->unlabelled,
                "Trains a novelty baseline, which needs no labels")
      ->excludes(learner);
  cli.AddSettingFlag(command, "--per-class", "training.per_class", "N",
                     "The most flows of each class to train on [2000]");
  cli.AddSettingFlag(command, "--seed", "seed", "N", "Seeds the choice of flows [1]");
}

}  // namespace driftgate
