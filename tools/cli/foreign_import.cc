#include "tools/cli/foreign_import.h"

#include "lib/adapt/training.h"
#include "lib/base/text.h"
#include "lib/model/foreign_model.h"
#include "tools/cli/first_model.h"

namespace driftgate {
namespace {

// Under this on its own training flows, a model is being given other inputs than it learnt from.
constexpr double kLeastOwnAccuracy = 0.6;

absl::Status CheckOnOwnFlows(const Model& model) {
  const double accuracy = AccuracyOn(model, model.bundle().training()).balanced().value_or(0);
  if (accuracy >= kLeastOwnAccuracy) return absl::OkStatus();
  return InvalidArgument(
      "its balanced accuracy on the flows that it was trained on is {}; check the order of "
      "--columns, --scale, --threshold, and that attacks had the greater label",
      Percent(accuracy));
}

}  // namespace

void ForeignImport::Declare(CLI::App& command, Cli& cli) {
  CLI::Option* const flows =
      command
          .add_option("--trained-on", trained_on_,
                      "The labelled flows that an XGBoost or LIBSVM model learnt from")
          ->type_name("INPUT");
  command.add_option("--label-rules", rules_path_, "Labels those flows")
      ->type_name("FILE")
      ->needs(flows);
  ListOption(command, "--columns", columns_, "Its columns in order [its own names, or all numbers]")
      ->type_name("A,B")
      ->needs(flows);
  command.add_option("--scale", ranges_path_, "The ranges that `svm-scale -s` wrote")
      ->type_name("FILE")
      ->needs(flows);
  command.add_option("--threshold", threshold_, "The margin or decision value to alert above [0]")
      ->check(Within(-1e6, 1e6))
      ->type_name("SCORE")
      ->needs(flows);
  command.add_option("--out", out_, "Only writes it as a bundle, and needs no daemon")
      ->type_name("MODEL")
      ->needs(flows);
  cli.AddSettingsFlags(command);
}

absl::StatusOr<ModelPtr> ForeignImport::Open(
    const std::string& path, const Cli& cli,
    const std::optional<v1::FeatureSchema>& daemons) const {
  if (!is_wanted()) {
    absl::StatusOr<ModelPtr> bundle = Model::FromFile(path);
    if (!absl::IsInvalidArgument(bundle.status())) return bundle;
    return InvalidArgument("{}, or give an XGBoost or LIBSVM model its flows with --trained-on",
                           MessageOf(bundle.status()));
  }
  ASSIGN_OR_RETURN(const Settings settings, cli.LoadSettings());
  ASSIGN_OR_RETURN(const std::string file, ReadFile(path, kMaxBundleBytes));
  ForeignInputs inputs{.columns = columns_};
  if (!ranges_path_.empty()) {
    ASSIGN_OR_RETURN(inputs.ranges, ReadFile(ranges_path_, kMaxBundleBytes));
    if (inputs.ranges.empty()) return InvalidArgument("{} is empty", Printable(ranges_path_));
  }
  FlowInput flows;
  flows.Set(trained_on_, rules_path_);
  RETURN_IF_ERROR(flows.Open(settings.input, daemons ? &*daemons : nullptr));
  RETURN_IF_ERROR(flows.RefuseOverwriting({out_}, {path, ranges_path_}));
  ASSIGN_OR_RETURN(ForeignModel foreign,
                   At(Printable(path), ReadForeignModel(file, inputs, flows.schema())));
  const ControllerOptions& options = settings.loop.controller;
  ASSIGN_OR_RETURN(FirstEvidence evidence, CollectBothClasses(flows, options));
  ASSIGN_OR_RETURN(
      ModelPtr model,
      At(Printable(path), BundleForeignModel(flows.schema(), std::move(foreign), threshold_,
                                             std::move(evidence), options.training.per_class)));
  RETURN_IF_ERROR(At(Printable(path), CheckOnOwnFlows(*model)));
  return model;
}

}  // namespace driftgate
